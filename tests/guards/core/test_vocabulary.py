"""The small things that every guard relies on."""

import pytest

from guards.core.canonical import digest
from guards.core.differences import differences
from guards.core.field_paths import matching_names, overlaps
from guards.core.markdown import as_code, as_link, in_markdown
from guards.core.snapshot import Asset, Column, Label
from guards.sql.column_types import dialect_of, parse_type, type_parameters
from guards.sql.parsing import MAX_SQL_CHARACTERS
from tests.support.snapshots import asset, snapshot, urn


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": [1]}, {"a": [1]}, []),
        ({"a": 1, "b": 2}, {"b": 2, "c": 3}, [("a", 1, None), ("c", None, 3)]),
        ({"a": [1]}, {"a": [1, 2]}, [("a[1]", None, 2)]),
        ([1, {"a": 2}], [1], [("[1]", {"a": 2}, None)]),
        ([], {}, [("", [], {})]),
        ({}, [], [("", {}, [])]),
    ],
)
def test_every_difference_is_found_with_its_place(before, after, expected):
    assert [(d.place, d.before, d.after) for d in differences(before, after)] == expected


def test_a_digest_ignores_the_order_of_keys_and_nothing_else():
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1}) != digest({"a": 2, "b": 1})


@pytest.mark.parametrize(
    ("name", "expected"), [("Pay", ["Pay"]), ("pay", ["Pay", "PAY"]), ("ID", ["id"]), ("x", [])]
)
def test_a_name_matches_exactly_or_else_in_every_case(name, expected):
    names = ["id", "Pay", "PAY"]
    assert matching_names(name, names) == expected
    column = Asset("a", columns=tuple(map(Column, names))).column(name)
    assert column == (Column(expected[0]) if len(expected) == 1 else None)


@pytest.mark.parametrize(("other", "expected"), [("a", True), ("a.b", True), ("ab", False)])
def test_a_struct_overlaps_its_fields_from_either_side(other, expected):
    assert overlaps("a", other) == overlaps(other, "a") == expected


@pytest.mark.parametrize(("presence", "count"), [("live", 1), ("removed", 0)])
def test_only_a_live_sibling_speaks_for_a_table(presence, count):
    marked = Column("ID", labels=(Label("urn:li:tag:pii", "PII"),))
    twin = asset(urn("a", "dbt"), [marked], presence=presence)
    evidence = snapshot(asset(urn("a"), siblings=(twin.urn, urn("unseen"))), twin)
    assert len(evidence.column_labels(urn("a"), "id")) == count


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("decimal(10, 2)", [10, 2]),
        ("varchar(max)", []),
        ("enum('1')", []),
        ("unknown", None),
        ("no such type", None),
        (f"varchar({'1' * 20})", []),
        pytest.param("int" + " " * MAX_SQL_CHARACTERS, None, id="too long"),
    ],
)
def test_a_type_is_read_with_its_size_or_not_at_all(text, parameters):
    parsed = parse_type(text, dialect_of("dbt", "MySQL"))
    assert (parsed and type_parameters(parsed)) == parameters


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (lambda: in_markdown("[a](b)\n@all"), r"\[a\](b) @&#8288;all"),
        (lambda: as_code("a"), "`a`"),
        (lambda: as_code(""), "`  `"),
        (lambda: as_code("`a`` b"), "``` `a`` b ```"),
        (lambda: as_link("a*", "https://example.com"), r"[a\*](<https://example.com>)"),
        (lambda: as_link("a*", "javascript:run()"), r"a\*"),
    ],
)
def test_text_stays_text_in_markdown(written, expected):
    assert written() == expected
