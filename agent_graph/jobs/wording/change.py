"""The changes that can be asked for, and the columns, new names and types in such a request."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any, Final

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import subjects_of
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import COLUMN_NOUNS, TABLE_NOUNS, TYPES_IN_ENGLISH, word_set
from guards.core.names import leaf

_NAMING: Final = word_set("to as -> into becomes be called named renamed it and , add")
_NOT_JUDGED: Final = "I judge changes to columns and tables, and not to rows, indexes or defaults."


def _changes(operation: str, targets: Sequence[Token], said: Said) -> Json:
    """`targets` holds the new names or types."""
    is_every_column = said.has("all", "every") and said.has("columns", "fields")
    if is_every_column or said.has("except", "excluding", "besides", "apart"):
        raise UnclearError("goal", "I cannot work out a list of columns. Which ones do you mean?")
    changes, subjects = [], subjects_of(said)
    for ([table], column), to in zip(subjects, _paired(targets, len(subjects), said), strict=True):
        name = leaf(table.urn)
        if not (column or (operation in ("drop", "rename") and _is_about_the_table(said))):
            answer = said.asked("column", f"Which column of `{name}`?", table.columns)
            column = said.names.column(table, answer)
        if operation in ("rename", "retype"):
            to = (to or _target_asked(operation, column or name, said)).removeprefix(f"{name}.")
        changes.append({"operation": operation, "dataset": table.urn, "column": column, "to": to})
    return {"changes": changes}


def _paired(targets: Sequence[Token], count: int, said: Said) -> Sequence[str | None]:
    """One for each subject, in their order, or else the last for them all."""
    texts: list[str | None] = [token.text for token in targets]
    if len(texts) != count and (len(texts) > 1 or (texts and said.intent.name == "rename")):
        said.doubt("I could not tell which goes with which.")
    return texts if len(texts) == count else (texts[-1:] or [None]) * count


def _is_about_the_table(said: Said) -> bool:
    """In "drop that thing from orders", the table is not what goes."""
    named = said.tables_in(said.tokens)
    is_plain = said.has(*TABLE_NOUNS) or any(not token.is_loose for token in named)
    if said.tables_in(said.all_tokens) and not is_plain:
        said.doubt("That may be about the table or about a column.")
    is_inside = any(t.link in ("from", "in", "on", "off") or t.after.word == "'s" for t in named)
    return not (is_inside or said.has(*COLUMN_NOUNS) or (said.has("out") and said.has("of")))


def _target_asked(operation: str, subject: str, said: Said) -> str:
    earlier, wanted = said.reading.previous, "name" if operation == "rename" else "type"
    is_same = (earlier.get("column") or "").lower() == subject.lower()
    is_moved = said.places or any(token.table for token in said.tokens)
    if said.repeats and earlier.get("to") and (is_moved if is_same else operation == "retype"):
        return str(earlier["to"])
    return said.asked(f"to {subject}", f"What should the new {wanted} of `{subject}` be?")


def _new_names(said: Said) -> list[Token]:
    """Several words do not say how a name is spelt, so it is then asked for."""
    found = [token for token in said.values() if " " not in token.text]
    for token in (each for each in found if each.word):
        is_linked = token.before.word in _NAMING | COLUMN_NOUNS or token.before.tables
        if token.role != "value" or not (is_linked or token.after.word in COLUMN_NOUNS):
            said.doubt(f"I took `{token.text}` for the new name.")
    said.take(found)
    return found


def _types(said: Said) -> list[Token]:
    """In "it is a float, and should be numeric", the new type stands in another clause."""
    types = said.slots("type")
    led_to = [t for t in said.all_tokens if t.role == "type" and t.link in ("to", "be")]
    types = led_to[:1] if led_to and set(led_to).isdisjoint(types) else types
    said.take(types)
    new = [token for token in types if token.link not in ("from", "than", "not", "was")] or types
    return [token for token in new if token.word not in TYPES_IN_ENGLISH] or new


def _rename(said: Said) -> Json:
    new = _new_names(said)
    if said.has("change", "switch", "set") and not said.has("name") and any(t.word for t in new):
        said.doubt("That may be about a name or about a value.")
    return _changes("rename", new, said)


def _add(said: Said) -> Json:
    is_required = said.has("required", "mandatory") or (said.has("not", "non") and said.has("null"))
    qualified = [token.column for token in said.tokens if token.table and token.column]
    new, types = qualified or [token.text for token in _new_names(said)], _types(said)
    tables, changes = [table for [table], _ in subjects_of(said)], []
    new = new or [said.asked("to", "What is the new column called?")]
    for table, (name, to) in product(tables, zip(new, _paired(types, len(new), said), strict=True)):
        change: Json = {"dataset": table.urn, "column": name}
        changes.append(change | {"operation": "add", "to": to})
        changes += [change | {"operation": "require"}] if is_required else []
    return {"changes": changes}


def _split(said: Said) -> Json:
    parts, dropped = _new_names(said), _changes("drop", (), said)["changes"]
    added = {"operation": "add", "dataset": dropped[0]["dataset"]}
    return {"changes": [*dropped, *(added | {"column": each.text} for each in parts)]}


def _intent(name: str, description: str, read: Any, operation: str = "") -> Intent:
    step = {"job": "change", "operation": operation or name}
    return Intent(name, description, step, "none", name != "add", read, model_field="to")


INTENTS: Final = (
    _intent("drop", "judge dropping columns or a table", partial(_changes, "drop", ())),
    _intent("rename", "judge renaming columns or a table", _rename),
    _intent("retype", "judge a new type for a column", lambda s: _changes("retype", _types(s), s)),
    _intent("add", "judge adding a column", _add),
    _intent("require", "judge making a column required", partial(_changes, "require", ())),
    _intent("split", "judge splitting a column", _split, "drop"),
    Intent("other_change", _NOT_JUDGED, restates=("change", "annotation")),
)
