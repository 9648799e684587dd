"""Shared state, replayed as a client would replay it."""

from typing import Any

from agui_check.protocol.context import Context, Handlers
from agui_check.protocol.lanes import Lanes
from agui_check.protocol.replica import Replica, describe_failure
from agui_check.protocol.state_edits import Digest, StateEdits, digest
from agui_check.results.cursor import Place
from agui_check.rules import state
from agui_check.schema import events
from agui_check.schema.values import Add, Replace


class SharedState:
    def __init__(self, context: Context, lanes: Lanes, edits: StateEdits) -> None:
        self.edits = edits
        self.established = False
        self.went_unchecked = False
        self._context = context
        self._lanes = lanes
        self._last_delta: Place | None = None
        self.forget()

    def handlers(self) -> Handlers:
        return {events.StateSnapshot: self._snapshot, events.StateDelta: self._delta}

    def forget(self) -> None:
        self.replica = Replica({})
        self.known = False
        self._base: Place | None = None
        self._missing_base_reported = False

    def start_from(self, value: Any, place: Place | None = None) -> None:
        self.replica = Replica(value)
        self.known = True
        self._base = place

    def take_request(self, value: Any, place: Place | None = None) -> None:
        if self.established:
            self.edits.left = self.digest()
        self.edits.take_request(value)
        self.start_from(value, place)

    def digest(self) -> Digest:
        return digest(self.replica.document.value) if self.known else {}

    def begin_run(self) -> None:
        self._last_delta = None

    def _note(self, event: events.Attributable) -> None:
        if event.owner not in self._lanes.settled:
            self._lanes.attend(event)
        self._context.run.has_output = True
        self._context.features.add("shared-state")

    def _snapshot(self, event: events.StateSnapshot) -> None:
        self._note(event)
        if self._last_delta:
            self._context.report(
                state.SNAPSHOT_AFTER_DELTAS,
                "the snapshot replaces state that this run's deltas built",
                related=(self._last_delta, "a delta that it overrides"),
            )
            self._last_delta = None
        self.established = True
        self.edits.snapshot(event.snapshot)
        self.start_from(event.snapshot, self._context.cursor.mark())

    def _delta(self, event: events.StateDelta) -> None:
        self._note(event)
        context, patch = self._context, event.patch
        self._last_delta = self._last_delta or context.cursor.mark()
        if not self.known:
            if patch and isinstance(patch[0], Add | Replace) and not patch[0].path:
                self.start_from({}, context.cursor.mark())
            else:
                self.went_unchecked = True
            if not self._missing_base_reported:
                self._missing_base_reported = True
                message = "the state that this delta patches is not in the stream"
                context.report(state.DELTA_WITHOUT_BASE, message)
        error = self.replica.apply(patch)
        if self.known:
            self.established = True
            if self.edits.is_in_doubt:
                self.edits.patched(self.replica.document.value)
            if error:
                message, cause = describe_failure(patch, error)
                context.report(
                    state.PATCH_FAILED,
                    message + ("" if self._base else "; the state began as the request's"),
                    f"/delta/{error.position}",
                    cause=cause,
                    related=(self._base, "the last snapshot"),
                )
