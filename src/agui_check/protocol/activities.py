"""Activity messages, each a value of its own that snapshots and patches build."""

from typing import Any

from msgspec import UNSET, Struct

from agui_check.base.untrusted import quote
from agui_check.protocol.context import (
    Context,
    Handlers,
    HeldMessage,
    describe_wrong_owner,
)
from agui_check.protocol.lanes import Lanes
from agui_check.protocol.messages import kind_of, report_clash
from agui_check.protocol.replica import Replica, describe_failure
from agui_check.results.cursor import Place
from agui_check.rules import state, subagent
from agui_check.rules.rule import Client, silent, warns
from agui_check.schema import events
from agui_check.schema.values import Tag


class Activity(Struct):
    replica: Replica
    owner: Tag
    place: Place | None


class Activities:
    def __init__(self, context: Context, lanes: Lanes) -> None:
        self.held: dict[str, Activity] = {}
        self.owners: dict[str, Tag] = {}  # those that this run set, which the client enforces
        self.has_unseen_turns = False  # which may have made activities; no request shows those
        self._context = context
        self._lanes = lanes
        self._unseen: set[str] = set()  # known to exist, or reported, but with unknown content
        self._misattributed: set[tuple[str, bool]] = set()

    def handlers(self) -> Handlers:
        return {events.ActivitySnapshot: self._snapshot, events.ActivityDelta: self._delta}

    def hold(self, message_id: str, content: Any, owner: Tag, place: Place | None) -> None:
        self.held[message_id] = Activity(Replica(content), owner, place)

    def assume(self, message_ids: tuple[str, ...]) -> None:
        """Take these to have been created by earlier exchanges."""
        self._unseen.update(message_ids)

    def forget(self) -> None:
        self.held.clear()

    def begin_run(self) -> None:
        self.owners.clear()
        self._misattributed.clear()

    def _snapshot(self, event: events.ActivitySnapshot) -> None:
        context, message_id = self._context, event.id
        self._lanes.note(event.owner)
        context.run.has_output = True
        here = context.cursor.mark()
        held = context.thread.messages.get(message_id)
        if held and held.role != "activity":
            report_clash(context, message_id, held, "activity")
        if event.replace is False and message_id in self.held:
            self._check_owner(event, self.held[message_id].owner, silent("the first owner stands"))
        else:
            self.hold(message_id, event.content, event.owner, here)
            context.thread.messages[message_id] = HeldMessage("activity", event.owner, here)
        if event.replace is not False or message_id not in self.owners:
            self.owners[message_id] = event.owner

    def _delta(self, event: events.ActivityDelta) -> None:
        context, message_id = self._context, event.id
        self._lanes.note(event.owner)
        context.run.has_output = True
        activity = self.held.get(message_id)
        if message_id in self.owners:
            self._check_owner(event, self.owners[message_id], None)
        elif activity:
            self._check_owner(event, activity.owner, silent("it applies the patch"))
        if activity:
            self._patch(activity, event)
        elif message_id not in self._unseen:
            self._unseen.add(message_id)
            held = context.thread.messages.get(message_id)
            problem = f"is {kind_of(held.role)}" if held else "has had no snapshot"
            context.report(
                state.ACTIVITY_WITHOUT_SNAPSHOT,
                f"the delta is for {quote(message_id)}, which {problem}",
                "/messageId",
                client=warns("drops the update") if held else None,
                severity="info" if self.has_unseen_turns and not held else None,
            )

    def _patch(self, activity: Activity, event: events.ActivityDelta) -> None:
        report, replica = self._context.report, activity.replica
        related = activity.place, "the last snapshot"
        if error := replica.apply(event.patch):
            message, cause = describe_failure(event.patch, error)
            pointer = f"/patch/{error.position}"
            report(state.ACTIVITY_PATCH_FAILED, message, pointer, cause=cause, related=related)
        elif not isinstance(replica.document.value, dict):
            replica.document.revert()
            replica.lose_track()
            report(
                state.ACTIVITY_PATCH_FAILED,
                f"the patch leaves activity {quote(event.id)} with content that is not an object",
                "/patch",
                related=related,
                client=silent("the widget gets content of the wrong type"),
            )

    def _check_owner(self, event: events.OfMessage, owner: Tag, client: Client | None) -> None:
        fault = event.id, client is None
        if event.owner not in (UNSET, owner) and fault not in self._misattributed:
            self._misattributed.add(fault)
            activity = self.held.get(event.id)
            self._context.report(
                subagent.WRONG_OWNER,
                describe_wrong_owner(f"activity {quote(event.id)}", owner, event.owner),
                "/subagentRunId",
                related=(activity.place if activity else None, "the last snapshot"),
                client=client,
            )
