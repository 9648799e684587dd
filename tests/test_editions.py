import json
import shutil
from pathlib import Path

import pytest
from support.servers import cli
from support.streams import in_run

import agui_check
from agui_check.rules.editions import choose_edition
from agui_check.rules.examples import event, finished, message, request

IMPORT = "from agui_check.schema.additions import "
# An imagined edition, as the only edits that it needs.
DECLARATIONS = [
    ("rules/editions.py", 'Literal["0.x", "1.0"]', 'Literal["0.x", "1.0", "1.1"]'),
    (
        "rules/hygiene.py",
        'timestamps",\n    ("info", "info"',
        'timestamps", ("info", "info", "error"',
    ),
    ("schema/events.py", IMPORT, IMPORT + "added, "),
    ("schema/events.py", "class Custom(", '@added("1.1", "topic")\nclass Custom('),
    (
        "schema/events.py",
        "value: Opaque | None",
        "value: Opaque | None; topic: str | Absent = UNSET",
    ),
    (
        "schema/events.py",
        "class TokenUsage(Closed):",
        '@added("1.1", "cost")\nclass TokenUsage(Closed):\n    cost: float | Absent = UNSET',
    ),
    (
        "schema/events.py",
        "def type_of(",
        '@added("1.1")\nclass Heartbeat(Event): pass\ndef type_of(',
    ),
    (
        "schema/messages.py",
        "class Tool(Closed):",
        f'{IMPORT}added\n@added("1.1", "title")\nclass Tool(Closed, kw_only=True):\n'
        "    title: str | Absent = UNSET",
    ),
]
TOPICAL = event("CUSTOM", name="a.b", value=1, topic="tea")
TITLED = request(tools=[{"name": "search", "description": "", "title": "Search"}])
UNDESCRIBED = ["AGUI510 /topic", "AGUI503 /type", "AGUI510 /usage/0/cost"]


@pytest.mark.parametrize(
    ("declared", "edition"),
    [
        (None, "0.x"),
        ("1.0", "1.0"),
        ("01.00", "1.0"),
        ("7.3", "1.0"),
        ("0.9", "1.0"),
        ("0.x", "1.0"),
        ("", "1.0"),
    ],
)
def test_the_declared_version_chooses_the_edition(declared, edition):
    assert choose_edition(declared, None) == edition
    assert choose_edition(declared, "0.x") == "0.x"


@pytest.fixture(scope="module")
def with_next_edition(tmp_path_factory):
    """The command, from a copy of the package that has only DECLARATIONS changed."""
    folder = tmp_path_factory.mktemp("next")
    package = shutil.copytree(Path(agui_check.__file__).parent, folder / "agui_check")
    for name, old, new in DECLARATIONS:
        source = (package / name).read_text("utf-8")
        assert source.count(old) == 1, old
        (package / name).write_text(source.replace(old, new), "utf-8")
    return lambda *args, stdin=None: cli(*args, stdin=stdin, cwd=folder)


def using_additions(version):
    end = finished(usage=[{"cost": 0.5}])
    return in_run(*message(), TOPICAL, event("HEARTBEAT"), version=version, end=end)


@pytest.mark.parametrize(
    ("version", "options", "edition", "undescribed", "severity"),
    [
        ("1.1", [], "1.1", [], "error"),
        ("1.2", [], "1.1", [], "error"),
        ("1.0", [], "1.0", UNDESCRIBED, "info"),
        ("1.0", ["--spec", "1.1"], "1.1", [], "error"),
        ("1.1", ["--spec", "1.0"], "1.0", UNDESCRIBED, "info"),
    ],
)
def test_a_new_edition_is_only_data(
    with_next_edition, version, options, edition, undescribed, severity
):
    report = json.loads(
        with_next_edition("-", "--json", *options, stdin=using_additions(version)).out
    )
    found = report["diagnostics"]
    assert report["editions"] == [edition]
    assert [
        f"{f['rule']} {f['pointer']}"
        for f in found
        if f["rule"] > "AGUI1" and f["rule"] != "AGUI902"
    ] == undescribed
    assert [f["severity"] for f in found if f["rule"] == "AGUI902"] == [severity]


def test_each_run_has_its_own_schema_though_the_decoder_learns(with_next_edition):
    sloppy = [TOPICAL | {"rawEvent": None}] * 20
    body = b"".join(in_run(*sloppy, *[TOPICAL] * 20, version=v) for v in ("1.0", "1.1", "1.0"))
    done = with_next_edition("-", "--json", "--max-findings", "0", stdin=body)
    rules = [found["rule"] for found in json.loads(done.out)["diagnostics"]]
    assert (rules.count("AGUI510"), rules.count("AGUI509")) == (80, 60)


@pytest.mark.parametrize(("version", "count"), [("1.0", 1), ("1.1", 0)])
def test_a_request_has_the_schema_of_its_edition(with_next_edition, tmp_path, version, count):
    path = tmp_path / "request.json"
    path.write_text(json.dumps(TITLED | {"protocolVersion": version}))
    done = with_next_edition("-", "--json", "--input", path, stdin=in_run(*message()))
    rules = [found["rule"] for found in json.loads(done.out)["diagnostics"]]
    assert rules.count("AGUI856") == count


def test_the_catalog_lists_a_new_edition(with_next_edition):
    rows = {
        id: rest[:3] for id, *rest in map(str.split, with_next_edition("rules").out.splitlines())
    }
    assert rows["rule"] == ["0.x", "1.0", "1.1"]
    assert rows["AGUI902"] == ["info", "info", "error"]
    assert rows["AGUI510"] == ["warning", "error", "error"]
