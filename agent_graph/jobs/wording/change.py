"""The changes that can be asked for, and the columns, new names and types in such a request."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile, product
from typing import Any, Final

from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import subjects_of
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import COLUMN_NOUNS, TABLE_NOUNS, TYPES_IN_ENGLISH, word_set
from agent_graph.planner.wording import learnt_wording
from guards.core.names import leaf

_LINKS: Final = word_set("to as -> becomes")
_BEFORE_A_NAME: Final = _LINKS | word_set("into called named become be it and add column")
_BEFORE_AN_OLD_TYPE: Final = word_set("from of off than not")
_SPELT, _ELSEWHERE, _UNLIKELY = 100, -130, -100
"""In weight: for being spelt as a name, for standing in another clause, and the least to count."""


def _changes(operation: str, targets: Sequence[Token], said: Said) -> Json:
    """`targets` holds the new names or types. Each goes with the subject before it."""
    is_every_column = said.has("all", "every") and said.has("columns", "fields")
    if is_every_column or said.has("except", "excluding", "besides", "apart"):
        raise UnclearError("goal", "I cannot work out a list of columns. Which ones do you mean?")
    changes = []
    for subject in subjects_of(said, needs_column=True):
        [table], column = subject.tables, subject.column
        name = leaf(table.urn)
        if column is None and (operation not in ("drop", "rename") or _is_about_a_part(said)):
            answer = said.asked("column", f"Which column of `{name}`?", table.columns)
            column = said.names.column(table, answer)
        elif column is None and _may_be_about_a_part(said):
            said.doubts.append("That may be about the table or about a column.")
        to = _after(subject.start, targets)
        if operation in ("rename", "retype"):
            to = (to or _target_asked(operation, column or name, said)).removeprefix(f"{name}.")
        changes.append({"operation": operation, "dataset": table.urn, "column": column, "to": to})
    said.doubts += [f"I could not place `{each.text}`." for each in _qualifying_words(said)]
    return {"changes": changes}


def _after(start: int, targets: Sequence[Token]) -> str | None:
    following = [each for each in targets if each.start > start] or targets[-1:]
    return following[0].text if following else None


def _is_about_a_part(said: Said) -> bool:
    """In "drop that thing from orders", the table is not what goes."""
    named = said.tables_in(said.tokens)
    is_inside = any(said.link_of(token) in ("from", "in", "on") for token in named)
    is_owner = any(said.beside(token, 1).word == "'s" for token in named)
    is_taken_out = said.has("out", "off") and said.has("of")
    return is_inside or is_owner or is_taken_out or said.has(*COLUMN_NOUNS)


def _may_be_about_a_part(said: Said) -> bool:
    """In "orders has a thing that nobody fills in, so drop it", the table is only nearby."""
    is_nearby = bool(said.tables_in(said.all_tokens)) and not said.tables_in(said.tokens)
    return is_nearby and not said.has(*TABLE_NOUNS)


def _qualifying_words(said: Said) -> Iterator[Token]:
    """A billing email may not be `email`, and the legacy orders may not be `orders`."""
    wording, intent = learnt_wording(), said.intent
    for name in (each for each in said.tokens if each.is_used and each.tables and each.word):
        word = said.beside(name, -1)
        is_rare = word.shape == "word" and not word.is_used and not wording.is_common(word, 40)
        is_the_verb = wording.speaks_for(word, intent.name) and said.beside(word, -1).word != "the"
        if is_rare and not is_the_verb:
            yield word


def _target_asked(operation: str, subject: str, said: Said) -> str:
    earlier = said.previous
    is_same = operation == "retype" or (earlier.get("column") or "").lower() == subject.lower()
    if said.repeats and earlier.get("to") and is_same:
        return str(earlier["to"])
    wanted = "name" if operation == "rename" else "type"
    return said.asked(f"to {subject}", f"What should the new {wanted} of `{subject}` be?")


def _new_names(said: Said, *, several: bool) -> list[Token]:
    """Several words do not say how a name is spelt, so it is then asked for."""
    spelt = [token for token in said.all_tokens if token.shape == "name" and not token.is_used]
    # After a column, even a column's name or an everyday word is the new name.
    rest = dropwhile(lambda token: not token.column, said.tokens if said.intent.has_column else ())
    linked = [t for t in rest if said.beside(t, -1).word in _LINKS and not t.is_grammar]
    own = [t for t in said.tokens if t.role == "value" or (t.is_unknown and t.role != "column")]
    possible = [*spelt, *(t for t in (*own, *linked) if t.word and " " not in t.text)]
    found = [t for t in said.all_tokens if t in possible and (t.role == "value" or t in linked)]

    def rank(token: Token) -> float:
        place = 0 if token in said.tokens else _ELSEWHERE
        return token.as_value + place + (_SPELT if token in (*spelt, *linked) else 0)

    if not several or len(found) < 2:
        found = [token for token in sorted(possible, key=rank)[-1:] if rank(token) > _UNLIKELY]
    for token in (each for each in found if each.word):
        before, after = said.beside(token, -1), said.beside(token, 1)
        is_linked = before.word in _BEFORE_A_NAME or before.tables or after.word in COLUMN_NOUNS
        is_whole = not after.is_unknown or after.word in (*COLUMN_NOUNS, "instead")
        if not (is_linked and is_whole and (token.role == "value" or token in linked)):
            said.doubts.append(f"I took `{token.text}` for the new name.")
    said.take(found)
    return found


def _types(said: Said) -> list[Token]:
    for tokens in (said.tokens, said.elsewhere):
        types = [token for token in tokens if token.role == "type"]
        new = [t for t in types if said.beside(t, 1).word not in ("to", "->", "into")]
        if found := [t for t in new if said.beside(t, -1).word not in _BEFORE_AN_OLD_TYPE]:
            said.take(types)
            return [token for token in found if token.word not in TYPES_IN_ENGLISH] or found
    return []


def _rename(said: Said) -> Json:
    named = [token for token in said.tokens if token.column and token.role != "value"]
    new = _new_names(said, several=len(named) > 1)
    if said.has("change", "switch", "set") and not said.has("name") and any(t.word for t in new):
        said.doubts.append("That may be about a name or about a value.")
    return _changes("rename", new, said)


def _retype(said: Said) -> Json:
    return _changes("retype", _types(said), said)


def _add(said: Said) -> Json:
    is_required = said.has("required", "mandatory") or (said.has("not", "non") and said.has("null"))
    new = [token for token in said.tokens if token.table and token.column]
    new, types = new or _new_names(said, several=True), _types(said)
    tables, changes = [subject.tables[0] for subject in subjects_of(said)], []
    new = new or [Token(said.asked("to", "What is the new column called?"), "name")]
    for table, token in product(tables, new):
        column = token.column if token.table and token.column else token.text
        change: Json = {"dataset": table.urn, "column": column}
        changes.append(change | {"operation": "add", "to": _after(token.start, types)})
        changes += [change | {"operation": "require"}] if is_required else []
    return {"changes": changes}


def _split(said: Said) -> Json:
    parts = _new_names(said, several=True)
    dropped = _changes("drop", (), said)["changes"]
    added = {"operation": "add", "dataset": dropped[0]["dataset"]}
    return {"changes": [*dropped, *(added | {"column": each.text} for each in parts)]}


def _intent(name: str, description: str, read: Any, operation: str = "") -> Intent:
    step = {"job": "change", "operation": operation or name}
    return Intent(name, description, step, "none", name != "add", read, model_fields=("to",))


INTENTS: Final = (
    _intent("drop", "judge dropping columns or a table", partial(_changes, "drop", ())),
    _intent("rename", "judge renaming columns or a table", _rename),
    _intent("retype", "judge a new type for a column", _retype),
    _intent("add", "judge adding a column", _add),
    _intent("require", "judge making a column required", partial(_changes, "require", ())),
    _intent("split", "judge splitting a column", _split, "drop"),
    Intent(
        "other_change",
        "I judge changes to columns and tables, and not to rows, indexes, defaults or labels.",
    ),
)
