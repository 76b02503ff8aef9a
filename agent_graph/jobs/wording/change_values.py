"""Reads the columns, new names and types out of a request for a change."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any, Final

from agent_graph.planner.draft import UnclearError
from agent_graph.planner.said import Said
from agent_graph.planner.tables import LogicalTable
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import COLUMN_NOUNS, PLACES, PLATFORMS, word_set
from guards.core.names import leaf

_LINKS: Final = word_set("to -> into as called named becomes become be with")
_SMALL: Final = word_set("a an the be called named just type of")
_NAME_LIKE: Final = word_set("data version risk plan issue question impact topic model seed")
_EXCEPTING: Final = word_set("except excluding besides apart")

Subject = tuple[int, LogicalTable, str | None]
"""Where it is named, the table, and the column if it is one."""


def read_changes(operation: str, targets: dict[int, str], said: Said) -> dict[str, Any]:
    """`targets` holds each new name or type by its place. Each goes with the subject before it."""
    is_every_column = said.has("all", "every") and said.has(*COLUMN_NOUNS) and not said.own
    if said.has(*_EXCEPTING) or is_every_column or (said.has("all") and not said.columns()):
        raise UnclearError("goal", "I cannot work out a list of columns. Which ones do you mean?")
    changes = []
    for place, table, column in _subjects(said):
        to = next((text for at, text in targets.items() if at > place), None)
        to = to or next(reversed(targets.values()), None)
        if operation in ("rename", "retype"):
            to = _qualified_off(to, table) or _target_asked(
                operation, column or leaf(table.urn), said
            )
        if column is None and operation not in ("drop", "rename"):
            message = f"Which column of `{leaf(table.urn)}`?"
            column = said.names.column(table, said.asked("column", message, table.columns))
        changes.append({"operation": operation, "dataset": table.urn, "column": column, "to": to})
    said.doubts += [f"I could not place `{said.text(each)}`." for each in said.strays()]
    return {"changes": changes}


def _subjects(said: Said) -> Iterator[Subject]:
    columns, tables = said.columns(), [each for each in said.own if each.is_table]
    if len(columns) == 1 and len(tables) > 1 and not columns[0].is_table:
        # "Drop it from a and b" is two changes.
        listed = (b for a, b in pairwise(tables) if said.mentions.word(a.end) in ("and", ","))
        for table in (said.named(each) for each in (tables[0], *listed)):
            yield columns[0].start, table, said.column_of(table, columns[0])
        return
    for mention in columns:
        table = said.table(mention)
        yield mention.start, table, said.column_of(table, mention)
    if columns:
        return
    table = said.table()
    if not tables and (owned := _words_after_a_table(said)):
        # In "we cannot keep customers' birthdays, so remove them", the table is not what goes.
        yield 0, table, said.names.column(table, owned, literal=False)
        return
    # "The legacy orders" is not `orders`, so such a word stays a doubt and is no column.
    strays = [p for p in said.strays() if not any(each.start == p[1] for each in tables)]
    for phrase in strays:
        column = said.names.column(table, said.text(phrase), literal=False)
        for token in said.all_tokens[slice(*phrase)]:
            token.is_used = True
        yield phrase[0], table, column
    if strays:
        return
    if said.has(*COLUMN_NOUNS):
        message = f"Which column of `{leaf(table.urn)}`?"
        yield 0, table, said.names.column(table, said.asked("column", message, table.columns))
    elif len(tables) > 1:
        yield from ((each.start, said.named(each), None) for each in tables)
    else:
        yield tables[0].start if tables else 0, table, None


def _words_after_a_table(said: Said) -> str:
    """Anywhere in the goal, and only after a possessive: "the customers' birth date"."""
    for mention in (each for each in said.mentions.all if each.is_table):
        last = said.all_tokens[mention.end - 1]
        if said.goal[last.start + len(last.text) :].startswith("'"):
            rest = (token for token in said.all_tokens[mention.end :] if token.word != "'s")
            return " ".join(token.text for token in takewhile(lambda t: t.is_content, rest))
    return ""


def _target_asked(operation: str, subject: str, said: Said) -> str:
    earlier = said.previous
    is_same = operation == "retype" or (earlier.get("column") or "").lower() == subject.lower()
    if said.repeats and earlier.get("to") and is_same:
        return str(earlier["to"])
    wanted = "name" if operation == "rename" else "type"
    return said.asked(f"to {subject}", f"What should the new {wanted} of `{subject}` be?")


def _qualified_off(name: str | None, table: LogicalTable) -> str | None:
    prefix, dot, rest = (name or "").rpartition(".")
    return rest if dot and leaf(prefix).lower() == leaf(table.urn).lower() else name


def _after_links(said: Said) -> Iterator[tuple[int, Token]]:
    """Yield the first word after each link that could be a name or a type."""
    tokens = said.all_tokens
    for place in said.places:
        is_active = tokens[place - 1].word in ("we", "i", "they")  # "If we called X Y".
        if tokens[place].word in _LINKS and not is_active:
            following = (
                at for at in range(place + 1, said.clause.end) if tokens[at].word not in _SMALL
            )
            at = next(following, None)
            if at is not None and (tokens[at].is_content or tokens[at].word in _NAME_LIKE):
                yield at, tokens[at]


def read_drop(said: Said) -> dict[str, Any]:
    return read_changes("drop", {}, said)


def read_rename(said: Said) -> dict[str, Any]:
    found = dict(_after_links(said))
    if said.has("use", "using") and said.has("as"):  # "Use Y as the name for X".
        found = dict(
            [(at, said.all_tokens[at]) for at in said.places if said.all_tokens[at].is_content][:1]
        )
    # "Rename ship to address to ship_to" has two links, and the name is spelt like one.
    found = {at: token for at, token in found.items() if token.kind == "name"} or found
    if (
        not found
        and said.has("call", "calling", "called", "name", "named", "make")
        and not said.has("of")
    ):
        last = [(at, said.all_tokens[at]) for at in said.places if said.all_tokens[at].is_content]
        found = dict(last[-1:]) if len(last) > 1 or said.has("it") else {}
    targets: dict[int, str] = {}
    for at, token in found.items():
        following = said.all_tokens[at + 1 : min(at + 2, said.clause.end)]
        # "To contact email" does not say how the name is spelt, so it is asked for.
        is_spelt = token.kind == "name" or not any(each.is_content for each in following)
        for each in (token,) if is_spelt else (token, *following):
            each.is_used = True
        targets |= {at: token.text} if is_spelt else {}
    is_plain = any(token.kind == "name" for token in found.values()) or said.has("name")
    if said.has("change", "changing", "switch", "swap") and not is_plain:
        said.doubts.append("That may be about a name or about a value.")
    return read_changes("rename", targets, said)


def read_retype(said: Said) -> dict[str, Any]:
    linked = dict(_after_links(said))
    types = {at: said.all_tokens[at] for at in said.places if said.all_tokens[at].kind == "type"}
    found = {at: token for at, token in linked.items() if at in types}
    old = [token for at, token in types.items() if said.all_tokens[at - 1].word in ("from", "of")]
    if not found:
        found = dict([(at, token) for at, token in types.items() if token not in old][-1:])
    if not found and said.has("type", "retype", "cast"):  # A type of the user's own.
        found = dict(list(linked.items())[-1:])
    for token in (*found.values(), *old):
        token.is_used = True
    said.take("length", "size", "precision", "type", "datatype")
    return read_changes("retype", {at: token.text for at, token in found.items()}, said)


def read_add(said: Said) -> dict[str, Any]:
    is_required = said.has("required", "mandatory") or (said.has("not", "non") and said.has("null"))
    said.take("nullable", "null", "required", "mandatory", "optional", "new", "non", "extra")
    kind = next((token for token in reversed(said.tokens) if token.kind == "type"), None)
    new = _new_column(said, kind)
    name = new.text if new else said.asked("to", "What is the new column called?")
    for token in filter(None, (kind, new)):
        token.is_used = True
    change = {"dataset": said.table().urn, "column": name}
    added = change | {"operation": "add", "to": kind.text if kind else None}
    return {"changes": [added, change | {"operation": "require"}] if is_required else [added]}


def _new_column(said: Said, kind: Token | None) -> Token | None:
    """The word nearest to `column`, or else the first, that does not stand where a table would."""
    tokens = said.all_tokens
    nouns = [at for at in said.places if tokens[at].word in COLUMN_NOUNS]
    places = [
        at
        for at in range(said.clause.start, len(tokens))
        if tokens[at].is_content and tokens[at] is not kind and tokens[at].word not in PLATFORMS
        if tokens[at - 1].word not in {*PLACES, *PLATFORMS, "to"}
    ]
    nearest = min(places, key=lambda at: abs(at - nouns[0]) if nouns else at, default=None)
    return None if nearest is None else tokens[nearest]


def read_split(said: Said) -> dict[str, Any]:
    into = next((at for at in said.places if said.all_tokens[at].word == "into"), said.clause.end)
    parts = []
    for token in said.all_tokens[into + 1 : said.clause.end]:
        if token.word in PLACES:
            break
        if token.is_content and not token.text.isdigit() and token.word != "two":
            parts.append(token.text)
        token.is_used = True
    dropped = read_changes("drop", {}, said)["changes"]
    added = ({"operation": "add", "dataset": dropped[0]["dataset"], "column": n} for n in parts)
    return {"changes": [*dropped, *added]}
