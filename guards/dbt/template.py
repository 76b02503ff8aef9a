"""dbt source without dbt: masked, to find positions in it, or rendered, to run it."""

from dataclasses import dataclass
from functools import partial
from typing import Final

from sqlglot import exp

from guards.dbt.jinja import RelationCall, Tag, blocks_in, has_jinja, render, tags_in

CALL_MARKS: Final = ("_ref", "_source")
"""`ref('a')` is read as the table `_ref.a`, which no CTE called `a` can be taken for."""


@dataclass(frozen=True, slots=True)
class Mask:
    sql: str
    """As long as the template, so that a position in one is the same place in the other."""
    calls: dict[int, int]
    """Where each `ref` or `source` starts, and where it ends."""
    opaque: dict[int, str]
    """The Jinja that only dbt could follow, by where it starts."""


def masked(template: str, dialect: str) -> Mask:
    opaque: dict[int, str] = {}
    calls, parts, at = {}, [], 0
    # The text inside these is a value, and no part of the query where it stands.
    ends = {first.start: last.end for first, last in blocks_in(template, "set", "macro", "call")}
    for tag in tags_in(template):
        if tag.start < at:
            continue
        parts.append(template[at : tag.start])
        at = ends.get(tag.start, tag.end)
        text = template[tag.start : at]
        is_call = tag.kind == "variable" and tag.words[:1] in (["ref"], ["source"])
        if _is_silent(tag):
            parts.append(" " * len(text))
        elif is_call and (table := rendered(text, dialect)) and len(table) <= len(text):
            calls[tag.start] = at
            parts.append(table.ljust(len(text)))
        elif tag.kind == "open":
            opaque |= {tag.start: text} if has_jinja(text) else {}
            parts.append(text)
        else:
            opaque[tag.start] = text
            # An expression becomes a name, since it may stand for a value or be part of an alias.
            parts.append(("_" if tag.kind == "variable" else " ") * len(text))
    return Mask("".join([*parts, template[at:]]), calls, opaque)


def rendered(template: str, dialect: str) -> str | None:
    """Return the SQL of a full refresh in the warehouse, or None if only dbt can render it."""
    return render(template, partial(_marked_table, dialect), full_refresh=True)


def after_config(template: str) -> int:
    """Return where the SQL may begin, below the model's `config` and its Jinja comments."""
    end = 0
    for tag in tags_in(template):
        if template[end : tag.start].strip() or not _is_silent(tag):
            break
        end = tag.end
    return len(template) - len(template[end:].lstrip())


def _is_silent(tag: Tag) -> bool:
    return tag.kind == "comment" or (tag.kind == "variable" and tag.words[:2] == ["config", "("])


def _marked_table(dialect: str, call: RelationCall) -> str:
    names = call.names[-1:] if call.function == "ref" else call.names
    return ".".join(exp.to_identifier(name).sql(dialect) for name in (f"_{call.function}", *names))
