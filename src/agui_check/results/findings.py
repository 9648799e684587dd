"""Collecting findings: severity by edition, exact counts, and detail only for those kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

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


class _Tally:
    __slots__ = ("count", "is_narrow")

    def __init__(self) -> None:
        self.count = 0
        self.is_narrow = False  # of a baseline's entry that accepts this one fault alone


def is_last_word(tally: _Tally | None) -> bool:
    """Whether a finding may stand for those like it that follow. An accepted one hides none."""
    return not (tally and tally.is_narrow)


class Findings:
    def __init__(self, options: Options, cursor: Cursor, secrets: Secrets | None = None) -> None:
        self.edition = choose_edition(None, options.spec)
        self.newer = False  # the run declares a version beyond the latest edition
        self.kept: list[Finding] = []
        self.advice: dict[tuple[str, str | None], Advice] = {}  # by rule and cause
        self.show = (secrets or Secrets()).show
        self.name_subject: Callable[[], str] = str  # of the current event
        self.has_baseline = bool(options.baseline or options.broad_baseline or options.accept_all)
        self._options = options
        self._cursor = cursor
        self._tallies: defaultdict[tuple[str, Severity], _Tally] = defaultdict(_Tally)
        self._accepted: defaultdict[tuple[str, Severity], _Tally] = defaultdict(_Tally)
        self._kept_by_rule: Counter[str] = Counter()
        self._only_counted: dict[DraftFinding, _Tally] = {}
        self._reported_once: set[Rule] = set()
        self._excuses: Counter[tuple[Rule, ...]] = Counter()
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
        self._excuses[rules] += 1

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
        default = rule.level(self.edition)
        level = self._options.rules.get(rule.id, severity or default)
        if default == "off" or level == "off":
            return _Tally()
        if self.advice and (
            advice := self.advice.get((rule.id, cause)) or self.advice.get((rule.id, None))
        ):
            if advice.silences and level != "error" and rule.id not in self._options.rules:
                return _Tally()
            help = advice.fix
        if self._excuses and self._use_excuse(rule):
            return None
        client = client or rule.client
        options = self._options
        keep = not 0 < options.max_findings <= self._kept_by_rule[rule.id]
        kind, tally = "", None
        if keep or self.has_baseline:
            event_type = event_type or (None if at else self._cursor.event_type())
            kind = self._kind(rule, event_type, pointer, cause)
        if self.has_baseline:
            if about is None and not (at or self._cursor.ended or rule.id in HABITS):
                about = self.name_subject()
            tally = self._accept(rule, kind, about or "", level)
        if tally:
            keep = False
        else:
            tally = self._tallies[rule.id, level]
            self._abort_reported |= rule is CLIENT_ABORTS
        tally.count += 1
        if keep:
            self._kept_by_rule[rule.id] += 1
            place = at or self._cursor.mark()
            index, line = index_and_line(place)
            excerpt = excerpt or self._cursor.excerpt(place)
            finding = Finding(
                rule=rule.id,
                severity=level,
                message=self.show(message),
                event_index=index,
                event_type=event_type and self.show(event_type),
                pointer=pointer and self.show(clip(pointer, 1000)),
                line=line,
                client=client.text,
                help=self.show(help) if help else rule.fix,
                spec_url=rule.spec_url,
                category=rule.category,
                kind=generalise(kind),
                excerpt=excerpt and self.show(excerpt),
            )
            self.kept.append(self._relate(finding, related))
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
        parts = defaultdict(list)
        for (rule_id, severity), tally in sorted(self._tallies.items()):
            parts[rule_id].append(Summary.of(severity, tally.count))
        return {rule_id: Summary.combined(found) for rule_id, found in parts.items()}

    def accepted(self) -> dict[str, int]:
        kinds: dict[str, int] = {}
        for (kind, _), tally in self._accepted.items():
            kinds[kind] = kinds.get(kind, 0) + tally.count
        return kinds

    def accepted_summary(self) -> Summary:
        tallies = self._accepted.items()
        return Summary.combined([Summary.of(level, tally.count) for (_, level), tally in tallies])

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
            self._excuses -= Counter([excuse])
        return bool(excuse)

    def _kind(self, rule: Rule, event_type: str | None, pointer: str | None, cause: str) -> str:
        subject = None if rule.id in _OF_ANY_EVENT else event_type
        parts = rule.id, subject, _INDEX.sub("*", pointer or ""), cause
        # Baselines store it, so it must not depend on the credentials of one check.
        return printable(clip(" ".join(filter(None, parts)), 200))

    def _relate(self, finding: Finding, related: Related | None) -> Finding:
        place, label = related or (None, "")
        if place and index_and_line(place)[0] != finding.event_index:
            excerpt = self._cursor.excerpt(place)
            finding.related_event_index, finding.related_line = index_and_line(place)
            finding.related_excerpt = excerpt and self.show(excerpt)
            finding.related_label = label
        return finding
