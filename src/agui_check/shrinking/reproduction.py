"""The test of whether some of a recording's pieces still show a finding."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from agui_check.config.options import Options
from agui_check.engine.checker import Checker
from agui_check.recordings.pieces import Piece, cut, joined
from agui_check.results.report import END_OF_STREAM, Finding, Report
from agui_check.rules import state

# A report, and for each of its events the index among the original pieces.
Checked = tuple[Report, Sequence[int]]

_PATCH_RULES = state.PATCH_FAILED.id, state.ACTIVITY_PATCH_FAILED.id
_FINDINGS_OF_A_RULE = 20


class Reproduction(ABC):
    """`found` is the finding to keep, or None if the last exchange does not have the rule."""

    pieces: list[Piece]

    def __init__(self, options: Options) -> None:
        self._options = replace(options, max_findings=_FINDINGS_OF_A_RULE)

    @abstractmethod
    def _check(self, pieces: list[Piece]) -> list[Checked]:
        """One entry for each exchange, and last the one with the finding."""

    def _find(self, rule_id: str, checked: list[Checked]) -> None:
        report, origins = checked[-1]
        self.found = next((found for found in report.diagnostics if found.rule == rule_id), None)
        self._signature = self.found and _signature(self.found, origins)
        places = (self.found.event_index, self.found.related_event_index) if self.found else ()
        # The events that the finding points at.
        self.anchors = {origins[at] for at in places if at is not None and 0 <= at < len(origins)}
        self._errors, self._listed_errors = _errors_of(checked), _listed_errors(checked)

    def accepts(self, pieces: list[Piece]) -> bool:
        """Whether these show the finding, with no error that the last accepted ones lacked."""
        checked = self._check(pieces)
        errors, listed = _errors_of(checked), _listed_errors(checked)
        if errors - self._errors or (
            listed and self._listed_errors and listed - self._listed_errors
        ):
            return False
        # Dropping events can make new findings of the same rule, which do not count.
        report, origins = checked[-1]
        if all(_signature(found, origins) != self._signature for found in report.diagnostics):
            return False
        self._errors, self._listed_errors = errors, listed
        return True


class StreamReproduction(Reproduction):
    """Of a finding that a file of events shows, with its request at most."""

    def __init__(
        self, body: bytes, request: object, options: Options, rule_id: str, *, is_sse: bool
    ) -> None:
        super().__init__(options)
        self.request = request
        self.is_sse = is_sse
        checker = self._checker()
        self.pieces = cut(body, checker)
        self.is_sse = checker.body_format == "sse"
        self._find(rule_id, [(checker.finish(), range(checker.cursor.count))])

    def drop_request(self, pieces: list[Piece]) -> bool:
        """Go on without the request, if these pieces show the finding by themselves."""
        request, self.request = self.request, None
        if request is not None and not self.accepts(pieces):
            self.request = request
        return self.request is None

    def _check(self, pieces: list[Piece]) -> list[Checked]:
        checker = self._checker()
        checker.feed_bytes(joined(pieces))
        return [(checker.finish(), [piece.index for piece in pieces])]

    def _checker(self) -> Checker:
        checker = Checker(self.request, options=self._options)
        checker.begin_body(expected="sse" if self.is_sse else None, editable=True)
        return checker


def _origin(index: int | None, origins: Sequence[int]) -> int | None:
    return origins[index] if index is not None and END_OF_STREAM < index < len(origins) else index


def _signature(found: Finding, origins: Sequence[int]) -> tuple[object, ...]:
    # A patch can fail for another reason once the patches before it are gone.
    reason = found.message.partition(" (")[0] if found.rule in _PATCH_RULES else None
    places = (_origin(at, origins) for at in (found.event_index, found.related_event_index))
    return found.kind, found.severity, *places, reason


def _listed_errors(checked: list[Checked]) -> set[object] | None:
    """Which errors there are, if the reports list them all."""

    def listed() -> Iterator[object]:
        for report, origins in checked:
            errors = (found for found in report.diagnostics if found.severity == "error")
            yield from ((found.kind, _origin(found.event_index, origins)) for found in errors)

    errors = [*listed()]
    return {*errors} if len(errors) == _errors_of(checked).total() else None


def _errors_of(checked: list[Checked]) -> Counter[str]:
    errors: Counter[str] = Counter()
    for report, _ in checked:
        errors.update({rule_id: counts.errors for rule_id, counts in report.counts.items()})
    return errors
