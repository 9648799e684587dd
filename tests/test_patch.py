import copy
import json

import jsonpatch
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agui_check.schema.patch import Patchable, PatchError
from agui_check.schema.values import Patch

FAILS = object()


def apply(document, operations):
    patchable = Patchable(copy.deepcopy(document))
    try:
        patchable.apply(msgspec.json.decode(json.dumps(operations), type=Patch))
    except (PatchError, msgspec.ValidationError):
        assert patchable.value == document
        return FAILS
    return patchable.value


def test_rfc_6902_suite(corpus):
    files = sorted((corpus / "json-patch").glob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_text())]
    enabled = [case for case in cases if "patch" in case and not case.get("disabled")]
    assert len(enabled) > 100
    for case in enabled:
        expected = FAILS if "error" in case else case.get("expected", case["doc"])
        assert apply(case["doc"], case["patch"]) == expected, case


# No strings or booleans: jsonpatch indexes into the former and takes the latter for numbers.
keys = st.sampled_from(["a", "b", "0", "a/b", "~", ""])
documents = st.recursive(
    st.none() | st.integers(2, 4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def pointers_in(value, prefix=""):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        pointer = f"{prefix}/{str(key).replace('~', '~0').replace('/', '~1')}"
        yield pointer
        yield from pointers_in(child, pointer)


@given(st.dictionaries(keys, documents, min_size=1), st.data())
def test_agrees_with_jsonpatch(document, data):
    existing = st.sampled_from([*pointers_in(document)])
    pointers = existing | st.builds(
        str.__add__, existing, st.sampled_from(["/a", "/0", "/2", "/9"])
    )
    ops = st.sampled_from(["add", "remove", "replace", "move", "copy", "test"])
    operation = st.fixed_dictionaries(
        {"op": ops, "path": pointers, "from": pointers, "value": documents}
    )
    # jsonpatch lets an array's entry be moved into itself, which the RFC forbids.
    legal = operation.filter(
        lambda o: o["op"] != "move" or not o["path"].startswith(o["from"] + "/")
    )
    operations = data.draw(st.lists(legal, min_size=1, max_size=3))
    try:
        expected = jsonpatch.apply_patch(document, copy.deepcopy(operations))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
        expected = FAILS
    assert apply(document, operations) == expected


@pytest.mark.parametrize("index", ["01", "+1", "-1", "١", "1.0", "-", "9" * 5000], ids=range(7))  # noqa: RUF001
def test_only_plain_digits_index_an_array(index):
    assert apply([0, 1, 2], [{"op": "remove", "path": f"/{index}"}]) is FAILS
