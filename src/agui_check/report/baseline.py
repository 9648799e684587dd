"""What a check says about its baseline: it speaks only for the places and rules that it covered."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from agui_check.base.secrets import REDACTED
from agui_check.base.wording import plural
from agui_check.config.baseline import FORMAT_VERSION, Baseline, Entry
from agui_check.config.entries import generalise, name_file, name_folder, rules_in
from agui_check.config.options import Options
from agui_check.results.report import NEEDS_AN_OPTION, Report
from agui_check.rules import RULES
from agui_check.rules.probe import NO_LONGER_EXERCISED

_MOST_FILES = 5  # of one folder; an entry that is seen in more names the folder


class Survey:
    """Where one command looked, and what it saw there.

    `variant` tells apart the checks of one URL. A `partial` check left scenarios out.
    """

    def __init__(
        self, command: str, options: Options, folders: Iterable[str], variant: str, *, partial: bool
    ) -> None:
        self._command, self._options, self._variant = command, options, variant
        self._partial = partial
        self._root = options.baseline_folder
        self._folders = sorted({name_folder(folder, self._root) for folder in folders})
        self._count = 0
        self._seen: defaultdict[str, set[str]] = defaultdict(set)  # the places of each entry
        self._evaluated: defaultdict[str, set[str]] = defaultdict(set)  # the rules at each place
        self._exercised: set[str] = set()
        self._not_exercised: set[str] = set()

    def add(self, report: Report) -> None:
        self._count += sum(report.accepted.values())
        spec = self._options.spec
        rules = {id for id, rule in RULES.items() if not spec or rule.level(spec) != "off"}
        rules -= {skipped.rule for skipped in report.skipped}
        if report.unchecked:  # what seems to be gone may be in the part that was not checked
            rules.clear()
        if report.scenarios is None:
            self._note(self._place_of(report), report.accepted, rules)
        lost = {d.scenario for d in report.diagnostics if d.rule == NO_LONGER_EXERCISED.id}
        for scenario in report.scenarios or ():
            name, entries = scenario.name, report.accepted_in.get(scenario.name, set())
            ran = scenario.status != "not-exercised" and name not in lost
            if not ran:  # no update may ever cover this place, so it is named only if it must be
                entries = entries.difference(report.accepted_in.get("plain", ()))
            if ran:
                self._exercised.add(name)
            elif scenario.reason not in NEEDS_AN_OPTION:
                self._not_exercised.add(name)
            place = f"scenario {self._command} {_path_of(report.target)} {name}"
            self._note(place, entries, rules if ran else set())

    def review(self, old: Baseline) -> list[str]:
        absent = (name for name in old.accepted if name not in self._seen)
        gone = [name for name in absent if self._is_gone(name, old.accepted[name])]
        unmet = [kind for kind in old.broad if kind not in self._seen and self._looked_for(kind)]
        return [
            f"the baseline accepted {plural(self._count, 'finding')}",
            *(f"this baseline entry no longer occurs: {name}" for name in gone),
            *(f"this version 1 entry did not occur in this check: {kind}" for kind in unmet),
        ]

    def update(self, old: Baseline, path: str) -> tuple[Baseline, list[str]]:
        narrowed = {kind: self._narrowings(kind) for kind in old.broad}
        remarks = {name: old.broad[kind] for kind, names in narrowed.items() for name in names}
        accepted = {}
        for name in sorted({*old.accepted, *self._seen}):
            entry = old.accepted.get(name) or Entry(remarks.get(name) or _title(name))
            if name in self._seen or not self._is_gone(name, entry):
                kept = {place for place in entry.seen if not self._covers(place, name)}
                places = self._gathered(kept.union(self._seen.get(name, ())))
                accepted[name] = Entry(entry.remark, places)
        broad = {
            kind: remark
            for kind, remark in old.broad.items()
            if not self._supersedes(kind, occurred=bool(narrowed[kind]))
        }
        before = {*old.exercised.get(self._command, ())}
        suites = old.exercised | {
            self._command: sorted(before - self._not_exercised | self._exercised)
        }
        exercised = {suite: names for suite, names in sorted(suites.items()) if names}
        added, removed = accepted.keys() - old.accepted, old.accepted.keys() - accepted
        dropped = len(removed) + len(old.broad) - len(broad)
        notes = [f"updated the baseline {path}: {len(added)} added, {dropped} removed"]
        if lost := sorted(before & self._not_exercised):
            notes.append(f"the baseline no longer expects these scenarios: {', '.join(lost)}")
        notes += (f"kept this version 1 entry, which may occur elsewhere: {k}" for k in broad)
        return Baseline(FORMAT_VERSION, accepted, broad, exercised), notes

    def _place_of(self, report: Report) -> str:
        if report.path:
            return f"file {name_file(report.path, self._root)}"
        if report.target == "stdin":
            return "stdin"
        source = "url" if self._command == "check" else self._command
        return f"{source} {_path_of(report.target)} {self._variant}".strip()

    def _note(self, place: str, entries: Iterable[str], rules: set[str]) -> None:
        self._evaluated[place] |= rules
        for name in entries:
            self._seen[name].add(place)

    def _covers(self, place: str, name: str) -> bool:
        if place in self._evaluated:
            return self._evaluated[place].issuperset(rules_in(name))
        if not any(_lies_in(place, folder) for folder in self._folders):
            return False
        path = place.partition(" ")[2]
        if not os.path.exists(os.path.join(self._root, path)):
            return True
        inside = (rules for file, rules in self._evaluated.items() if _lies_in(file, path))
        return place.startswith("folder ") and any(r.issuperset(rules_in(name)) for r in inside)

    def _is_gone(self, name: str, entry: Entry) -> bool:
        return bool(entry.seen) and all(self._covers(place, name) for place in entry.seen)

    def _gathered(self, places: set[str]) -> list[str]:
        named = {place.partition(" ")[2] for place in places if place.startswith("folder ")}
        for folder in sorted({*self._folders, *(name.removeprefix("./") for name in named)}):
            inside = {place for place in places if _lies_in(place, folder)}
            whole = f"folder {folder or './'}"
            if len(inside) > _MOST_FILES or whole in places:
                places = places - inside | {whole}
        return sorted(places)

    def _narrowings(self, kind: str) -> list[str]:
        """The entries of this check that one of version 1 would have accepted."""
        pattern = ".*".join(re.escape(generalise(part)) for part in kind.split(REDACTED))
        return [name for name in self._seen if re.fullmatch(pattern + r"(?: \(.*\))?", name)]

    def _looked_for(self, kind: str) -> bool:
        scenario = _scenario_of(kind)
        return (scenario is None or scenario in self._exercised) and any(
            rules.issuperset(rules_in(kind)) for rules in self._evaluated.values()
        )

    def _supersedes(self, kind: str, *, occurred: bool) -> bool:
        """An entry of version 1 does not say where it was seen, unless it names its scenario."""
        if _scenario_of(kind):
            return occurred or self._looked_for(kind)
        return occurred and not self._partial


def _title(name: str) -> str:
    return RULES[rules_in(name)[0]].title


def _scenario_of(kind: str) -> str | None:
    rule_id, _, cause = kind.partition(" ")
    is_of_probe = rule_id in RULES and RULES[rule_id].layer == "probe"
    return cause.partition(" ")[0] if is_of_probe else None


def _path_of(url: str) -> str:
    """Hosts and ports change from one run to the next."""
    return generalise(urlsplit(url).path) or "/"


def _lies_in(place: str, folder: str) -> bool:
    sort, _, path = place.partition(" ")
    folder = folder.removeprefix("./")
    if sort not in ("file", "folder"):
        return False
    return path.startswith(folder) and not path[len(folder) :].startswith(("../", "*/"))
