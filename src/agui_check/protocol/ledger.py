"""The conversation's faults that need no more words, since each is told where it first appears."""

from collections.abc import Iterable

from agui_check.protocol.context import Context
from agui_check.results.cursor import Place
from agui_check.results.findings import NOWHERE
from agui_check.rules.draft import DraftFinding
from agui_check.rules.rule import Rule

_MOST_ENTRIES = 512


class Ledger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._settled: dict[int, None] = {}  # hashes of a rule and its subject, oldest first
        # What a later event of the run may still put right.
        self.doubts: dict[tuple[Rule, object], tuple[DraftFinding, Place, str | None]] = {}

    def entries(self) -> tuple[int, ...]:
        return tuple(self._settled)[-_MOST_ENTRIES:]

    def recall(self, entries: Iterable[int]) -> None:
        self._settled = dict.fromkeys(entries)

    def forget(self) -> None:
        self._settled.clear()

    def is_settled(self, rule: Rule, subject: object) -> bool:
        return hash((rule.id, subject)) in self._settled

    def settle(self, rule: Rule, subject: object) -> bool:
        """Say no more of it. Returns whether it is new."""
        key = hash((rule.id, subject))
        is_new = self._settled.pop(key, True)
        self._settled[key] = None
        return bool(is_new)

    def report(self, draft: DraftFinding, subject: object, *, in_request: bool = False) -> None:
        if self.settle(draft.rule, subject):
            self._context.findings.add_draft(draft, NOWHERE if in_request else None)

    def doubt(self, draft: DraftFinding, subject: object) -> None:
        """Report it when the run ends, unless it is cleared before."""
        cursor = self._context.cursor
        self.doubts.setdefault((draft.rule, subject), (draft, cursor.mark(), cursor.event_type()))

    def revive(self, rule: Rule, subject: object) -> None:
        """What excused it no longer holds."""
        self._settled.pop(hash((rule.id, subject)), None)

    def clear(self, rule: Rule, subject: object) -> None:
        self.doubts.pop((rule, subject), None)

    def doubted(self, rule: Rule) -> list[object]:
        return [subject for of, subject in self.doubts if of is rule]

    def report_doubts(self) -> None:
        for (rule, subject), (draft, place, event_type) in self.doubts.items():
            if self.settle(rule, subject):
                self._context.report(
                    rule,
                    draft.message,
                    draft.pointer,
                    cause=draft.cause,
                    about=draft.about,
                    severity=draft.severity,
                    at=place,
                    event_type=event_type,
                )
        self.doubts.clear()
