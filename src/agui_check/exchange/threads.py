"""Following threads from one exchange to the next."""

from agui_check.base.secrets import Secrets
from agui_check.protocol.memory import ThreadMemory

ThreadKey = tuple[str, int]

_MOST_THREADS = 1024


class Threads:
    """It remembers the most recently used threads, so that each request meets its past."""

    def __init__(self) -> None:
        # While an exchange is open, its id stands in: its thread's state is not known yet.
        self._memories: dict[ThreadKey, ThreadMemory | int] = {}
        self._secrets: dict[ThreadKey, Secrets] = {}

    def hand_down(self, key: ThreadKey, secrets: Secrets) -> None:
        """A thread's state and messages may repeat a secret that only an earlier request named."""
        if earlier := self._secrets.pop(key, None):
            secrets.inherit(earlier)
        self._secrets[key] = secrets
        if len(self._secrets) > _MOST_THREADS:
            del self._secrets[next(iter(self._secrets))]

    def recall(self, key: ThreadKey) -> ThreadMemory | None:
        known = self._memories.get(key)
        return known if isinstance(known, ThreadMemory) else None

    def begin(self, key: ThreadKey, exchange: object) -> None:
        self._memories.pop(key, None)
        self._memories[key] = id(exchange)
        if len(self._memories) > _MOST_THREADS:
            del self._memories[next(iter(self._memories))]

    def revise(self, key: ThreadKey, recalled: ThreadMemory, memory: ThreadMemory) -> None:
        """Take what a replay showed, unless a run has begun since it was asked for."""
        if self._memories.get(key) is recalled:
            self._memories[key] = memory

    def end(self, key: ThreadKey, exchange: object, memory: ThreadMemory) -> None:
        if self._memories.get(key) == id(exchange):
            self._memories[key] = memory
