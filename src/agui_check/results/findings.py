"""Collecting findings: severity by edition, exact counts, and detail only for those kept."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec import Struct

from agui_check.base.secrets import Secrets
from agui_check.base.untrusted import clip, escaped, printable
from agui_check.config.entries import HABITS, OF_THE_FILE, entry_of, generalise, name_file
from agui_check.config.options import Options
from agui_check.results.cursor import Cursor, Place, excerpt_of, index_and_line, place_at
from agui_check.results.report import END_OF_STREAM, Finding, Summary
from agui_check.rules.draft import DraftFinding
from agui_check.rules.editions import Edition, choose_edition
from agui_check.rules.lifecycle import CLIENT_ABORTS
from agui_check.rules.rule import Advice, Client, Rule, Severity

Related = tuple[Place | None, str]  # an earlier event, and its part in the fault
NOWHERE: Place = place_at(END_OF_STREAM, 0)

_INDEX = re.compile(r"(?<=/)\d+(?![^/])")
# These report whichever event happens to come first, so its type says nothing about the fault.
_OF_ANY_EVENT = frozenset(f"AGUI{n:03}" for n in (1, 4, 20, 23, 609, 906, 907))
_UNTRUSTED = "message", "event_type", "pointer", "excerpt", "related_excerpt"
_LONGEST_KIND = 200


class _Tally(Struct, gc=False):
    count: int = 0
    is_narrow: bool = False  # of a baseline's entry that accepts this one fault alone


def is_last_word(tally: _Tally | None) -> bool:
    """Whether a finding may stand for those like it that follow. An accepted one hides none."""
    return not (tally and tally.is_narrow)


class Findings:
    def __init__(self, options: Options, cursor: Cursor, secrets: Secrets | None = None) -> None:
        self.edition = choose_edition(None, options.spec)
        self.newer = False  # the run declares a version beyond the latest edition
        self.kept: list[Finding] = []
        self.advice: dict[tuple[str, str | None], Advice] = {}  # by rule and cause
        self._secrets = secrets or Secrets()
        self.show = self._secrets.show
        self.name_subject: Callable[[], str] = str  # of the current event
        self.has_baseline = bool(options.baseline or options.broad_baseline or options.accept_all)
        self._options = options
        self._cursor = cursor
        self._tallies: defaultdict[tuple[str, Severity], _Tally] = defaultdict(_Tally)
        self._accepted: defaultdict[tuple[str, Severity], _Tally] = defaultdict(_Tally)
        self._kept_by_rule: dict[str, int] = {}
        self._only_counted: dict[DraftFinding, _Tally] = {}
        self._reported_once: set[Rule] = set()
        self._excuses: dict[tuple[Rule, ...], int] = {}
        self._abort_reported = False

    def begin_run(self, edition: Edition, *, newer: bool) -> None:
        self.edition = edition
        self.newer = newer
        self._abort_reported = False
        self._only_counted.clear()

    def end_run(self) -> None:
        self._excuses.clear()

    def excuse(self, rules: tuple[Rule, ...]) -> None:
        """Let one finding of these rules pass: it would only echo a fault that is reported."""
        self._excuses[rules] = self._excuses.get(rules, 0) + 1

    def add(
        self,
        rule: Rule,
        message: str,
        pointer: str | None = None,
        *,
        cause: str = "",
        about: str | None = None,
        related: Related | None = None,
        help: str | None = None,
        client: Client | None = None,
        severity: Severity | None = None,
        at: Place | None = None,
        event_type: str | None = None,
        excerpt: str | None = None,
    ) -> _Tally | None:
        """Report a fault of the current event, or of the one `at` another place.

        `cause` tells apart the kinds of fault that share a rule, and `about` the faults of
        one kind; by default it is the current event's subject. Baselines store both, so they are
        never reworded. The result is the tally of a finding that was counted but not kept.
        """
        options, default = self._options, rule.level_in[self.edition]
        level = options.rules.get(rule.id, severity or default)
        if default == "off" or level == "off":
            return _Tally()
        if self.advice and (
            advice := self.advice.get((rule.id, cause)) or self.advice.get((rule.id, None))
        ):
            if advice.silences and level != "error" and rule.id not in options.rules:
                return _Tally()
            help = advice.fix
        if self._excuses and self._use_excuse(rule):
            return None
        client = client or rule.client
        kept = self._kept_by_rule.get(rule.id, 0)
        keep = not 0 < options.max_findings <= kept
        kind, tally = "", None
        if keep or self.has_baseline:
            event_type = event_type or (None if at else self._cursor.event_type())
            pointer = pointer and clip(pointer, 1000)
            kind = _kind(rule.id, event_type, pointer, cause[: _LONGEST_KIND + 1])
        if self.has_baseline:
            if about is None and not (at or self._cursor.ended or rule.id in HABITS):
                about = self.name_subject()
            tally = self._accept(rule, kind, about or "", level)
        if tally:
            keep = False
        else:
            tally = self._tallies[rule.id, level]
            if rule is CLIENT_ABORTS:
                self._abort_reported = True
        tally.count += 1
        if keep:
            self._kept_by_rule[rule.id] = kept + 1
            place = at or self._cursor.mark()
            index, line = index_and_line(place)
            finding = Finding(
                rule=rule.id,
                severity=level,
                message=message,
                event_index=index,
                event_type=event_type,
                pointer=pointer,
                line=line,
                client=client.text,
                help=help or rule.fix,
                spec_url=rule.spec_url,
                category=rule.category,
                kind=generalise(kind),
                excerpt=excerpt or self._cursor.excerpt(place),
            )
            if related:
                self._relate(finding, *related)
            # One look at all its texts spares most findings a look at each.
            texts = message, event_type, pointer, help, finding.excerpt, finding.related_excerpt
            if not self._secrets.is_plain(" ".join(filter(None, texts))):
                self._make_safe(finding, (*_UNTRUSTED, "help") if help else _UNTRUSTED)
            self.kept.append(finding)
        aborts = (client.effect == "aborts" or client.reads_nothing) and rule.layer != "probe"
        if aborts and "error" not in (default, severity) and not self._abort_reported:
            how = "read nothing of this response" if client.reads_nothing else "abort the run on it"
            text = f"{self.edition} does not rate {rule.id} an error, but current clients {how}"
            self.add(
                CLIENT_ABORTS,
                text,
                cause=rule.id,
                about=about or "",
                help=f"fix {rule.id}",
                client=client if client.reads_nothing else None,
                at=at,
            )
        return None if keep else tally

    def add_draft(self, draft: DraftFinding, at: Place | None = None) -> _Tally | None:
        if draft.once and draft.rule in self._reported_once:
            return _Tally()
        tally = self.add(
            draft.rule,
            draft.message,
            draft.pointer,
            cause=draft.cause,
            about=draft.about,
            help=draft.help,
            client=draft.client,
            severity="info" if draft.additive and self.newer else draft.severity,
            at=at,
            excerpt=excerpt_of(draft.text) if draft.text else None,
        )
        if draft.once and is_last_word(tally):
            self._reported_once.add(draft.rule)
            return None
        return tally

    def add_recurring(self, drafts: Iterable[DraftFinding]) -> None:
        """Report faults that a broken serializer makes again and again."""
        for draft in drafts:
            tally = self._only_counted.get(draft)
            if tally is not None:
                tally.count += 1
            elif tally := self.add_draft(draft):
                self._only_counted[draft] = tally

    def counts(self) -> dict[str, Summary]:
        counts: dict[str, Summary] = {}
        for (rule_id, severity), tally in sorted(self._tallies.items()):
            counts.setdefault(rule_id, Summary()).add(severity, tally.count)
        return counts

    def accepted(self) -> dict[str, int]:
        kinds: dict[str, int] = {}
        for (kind, _), tally in self._accepted.items():
            kinds[kind] = kinds.get(kind, 0) + tally.count
        return kinds

    def accepted_summary(self) -> Summary:
        summary = Summary()
        for (_, level), tally in self._accepted.items():
            summary.add(level, tally.count)
        return summary

    def _accept(self, rule: Rule, kind: str, about: str, level: Severity) -> _Tally | None:
        """The tally of the baseline's entry for this finding, if it has one."""
        options, about = self._options, generalise(about)
        if rule.id in OF_THE_FILE and options.file and not options.scenario:
            about = name_file(options.file, options.baseline_folder)
        entry = entry_of(generalise(kind), about)
        scenarios = options.baseline.get(entry)
        holds_here = not (scenarios and options.scenario) or options.scenario in (scenarios or ())
        if options.accept_all or (scenarios is not None and holds_here):
            tally = self._accepted[entry, level]
            tally.is_narrow = True
            return tally
        # Version 1 stored a kind with the secrets of its check blanked.
        for spelling in (kind, escaped(self.show(kind))) if options.broad_baseline else ():
            if spelling in options.broad_baseline:
                return self._accepted[spelling, level]
        return None

    def _use_excuse(self, rule: Rule) -> bool:
        excuse = next((rules for rules in self._excuses if rule in rules), None)
        if excuse:
            self._excuses[excuse] -= 1
            if not self._excuses[excuse]:
                del self._excuses[excuse]
        return bool(excuse)

    def _relate(self, finding: Finding, place: Place | None, label: str) -> None:
        if place and (found := index_and_line(place))[0] != finding.event_index:
            finding.related_event_index, finding.related_line = found
            finding.related_excerpt = self._cursor.excerpt(place)
            finding.related_label = label

    def _make_safe(self, finding: Finding, fields: Iterable[str]) -> None:
        for field in fields:
            if text := getattr(finding, field):
                setattr(finding, field, self.show(text))


@lru_cache(maxsize=256)
def _kind(rule_id: str, event_type: str | None, pointer: str | None, cause: str) -> str:
    subject = None if rule_id in _OF_ANY_EVENT else event_type
    parts = rule_id, subject, _INDEX.sub("*", pointer or ""), cause
    # Baselines store it, so it must not depend on the credentials of one check.
    return printable(clip(" ".join(filter(None, parts)), _LONGEST_KIND))
