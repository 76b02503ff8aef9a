"""Which columns a text reads, as plain data that depends only on it and its tables' schemas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final, NamedTuple

from sqlglot import exp

from guards.core.memory import recalled
from guards.sql.binder import BoundScript, bind
from guards.sql.mentions import lost_words
from guards.sql.parsing import Name, UnresolvedSqlError, is_named, name_parts, shared_parse
from guards.sql.procedures import plain_sql
from guards.sql.relations import UNLISTED, Fault, KnownTable, Ref, Refs, Resolve, refs_of

_EPHEMERAL_PREFIX: Final = "__dbt__cte__"
_REMEMBERED: Final = 8192
_TAKES_ANY_TYPE: Final = (
    exp.Select, exp.Alias, exp.Group, exp.Ordered, exp.Distinct, exp.Count, exp.Is, exp.Window,
    exp.Min, exp.Max,
)  # fmt: skip

Schemas = tuple[KnownTable | None, ...]


class NameUse(NamedTuple):
    name: str
    refs: tuple[Refs, ...]
    holders: tuple[int, ...]
    """The places of the FROM items that give it. A table that is read twice has two."""
    position: int
    """Which of the name's parts is the column: `t.k` may be a field of the struct `t`."""


@dataclass(frozen=True, slots=True)
class SqlReads:
    tables: frozenset[str]
    outputs: Mapping[str, Refs]
    rows: Refs
    """Read in a join, filter, grouping, DISTINCT or ORDER BY … LIMIT."""
    columns: Refs
    """All of the above, and whatever else it names. A `*` that nothing uses reads nothing."""
    written: Refs
    spellings: frozenset[str]
    """Identifiers as they were typed, to tell apart columns that differ only in case."""
    strays: frozenset[str]
    """Words that may name a column, and that were not bound to one of a known table."""
    layout: tuple[str, ...]
    """The names of the result in order; empty if it writes into a table that is already there."""
    makeup: Mapping[str, Refs]
    """As `outputs`, with the rows under "", and with what comes from no known table."""
    meanings: Mapping[int, NameUse]
    """By its place in the tree, each name, ordinal or whole row, with what it stands for."""
    pairs: frozenset[tuple[Refs, Refs]]
    """Different values that meet in one column, of a set operation or of a written table."""
    takes_unnamed: bool
    """It has a `*` or the like, so columns that it does not name can matter to it."""
    whole_rows: Refs
    """Taken in a row that is one value, such as `to_json(t)`, where even their names show."""
    faults: tuple[Fault, ...]
    operands: Refs
    """Computed with or compared, so that their types matter. The others are only handed on."""


class UnboundSqlError(UnresolvedSqlError):
    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(str(faults[0]))
        self.faults = faults


def read_sql(text: str, dialect: str, resolve: Resolve) -> SqlReads:
    """Raises UnresolvedSqlError: an answer is either whole or not given."""
    reads = read_with_faults(text, dialect, resolve)
    if reads.faults:
        raise UnboundSqlError(reads.faults)
    return reads


def read_with_faults(text: str, dialect: str, resolve: Resolve) -> SqlReads:
    """As `read_sql`, but a name that does not bind is listed and reads nothing."""
    names = recalled(tuple[Name, ...], _table_names, text, dialect)
    if isinstance(names, UnresolvedSqlError):
        raise names.with_traceback(None)
    found = (resolve(name) for name in names)
    schemas = tuple(table and table._replace(columns=tuple(table.columns)) for table in found)
    reads = recalled(SqlReads, _read, text, dialect, schemas)
    if isinstance(reads, UnresolvedSqlError):
        raise reads.with_traceback(None)
    return reads


@lru_cache(maxsize=_REMEMBERED)
def _table_names(text: str, dialect: str) -> tuple[Name, ...] | UnresolvedSqlError:
    try:
        statements = shared_parse(plain_sql(text, dialect), dialect)
    except UnresolvedSqlError as error:
        return error
    names = {name_parts(t) for s in statements for t in s.find_all(exp.Table) if is_named(t)}
    return tuple(
        sorted(
            names
            | {(name[-1].removeprefix(_EPHEMERAL_PREFIX),) for name in names if _is_inlined(name)}
        )
    )


@lru_cache(maxsize=_REMEMBERED)
def _read(text: str, dialect: str, schemas: Schemas) -> SqlReads | UnresolvedSqlError:
    names = _table_names(text, dialect)
    assert not isinstance(names, UnresolvedSqlError)
    tables = dict(zip(names, schemas, strict=True))
    sql = plain_sql(text, dialect)
    statements = shared_parse(sql, dialect)
    lost = _lost_words(sql, dialect)
    inlined = (tables[(n[-1].removeprefix(_EPHEMERAL_PREFIX),)] for n in names if _is_inlined(n))
    try:
        bound = bind(statements, dialect, lambda parts: tables.get(tuple(parts)), lost)
        return _summary(statements, bound, lost, {table.key for table in inlined if table})
    except UnresolvedSqlError as error:
        return type(error)(str(error))  # Without the traceback, which holds the trees.


@lru_cache(maxsize=_REMEMBERED)
def _lost_words(sql: str, dialect: str) -> frozenset[str]:
    """The same before a change and after it."""
    return lost_words(sql, dialect, shared_parse(sql, dialect))


def _summary(
    statements: Sequence[exp.Expr], bound: BoundScript, lost: frozenset[str], inlined: set[str]
) -> SqlReads:
    binding, result = bound.binding, bound.result
    if binding.obstacles:
        raise binding.obstacles[0]
    if not (binding.scopes or binding.items or result.fields):
        raise UnresolvedSqlError("is not a query")
    spellings, strays, meanings = set(), set(lost), {}
    takes_unnamed, whole_rows = bool(binding.stars or bound.written), set[Ref]()
    operands = {ref for pair in binding.pairs if pair[0] != pair[1] for ref in pair[0] | pair[1]}
    nodes = [node for statement in statements for node in statement.walk()]
    places = {id(node): place for place, node in enumerate(nodes)}
    for place, node in enumerate(nodes):
        if isinstance(node, exp.Identifier):
            spellings.add(node.name)
        elif _was_passed_over(node, bound):
            raise UnresolvedSqlError("has a query or a join in an unfamiliar place")
        if meaning := binding.meanings.get(id(node)):
            is_name = isinstance(node, exp.Column | exp.Identifier | exp.Var | exp.Literal)
            meanings[place] = NameUse(
                node.name if is_name else "",
                tuple(each.refs for each in meaning.fields),
                tuple(places[id(each.item.node)] for each in meaning.fields if each.item),
                meaning.position,
            )
            takes_unnamed |= len(meaning.fields) > 1 or isinstance(node, exp.Join)
            if isinstance(node, exp.Join) or not isinstance(node.parent, _TAKES_ANY_TYPE):
                operands |= meaning.refs
            if meaning.is_whole_row or node.is_star or isinstance(node, exp.Insert | exp.Update):
                whole_rows |= meaning.refs
        elif isinstance(node, exp.Column) and not _is_bound_within(node, bound):
            strays.update(name_parts(node))
        takes_unnamed |= isinstance(node, exp.TableAlias) and bool(node.columns)
    outputs: dict[str, Refs] = {}
    for each in result.fields:
        outputs[each.name] = outputs.get(each.name, frozenset()) | each.refs
    columns = result.rows.union(
        refs_of(result.fields), *(m.refs for m in binding.meanings.values())
    )
    if any(name == UNLISTED for _, name in columns):
        raise UnresolvedSqlError("selects `*` from a table whose schema is not in the catalog")
    strays.update(part for key, name in columns if not key for part in name.split("."))
    known = (item.relation.table for item in binding.items.values())
    return SqlReads(
        tables=frozenset({table.key for table in known if table} | inlined),
        outputs={name: _known(refs) for name, refs in outputs.items()},
        rows=_known(result.rows),
        columns=_known(columns),
        written=bound.written,
        spellings=frozenset(spellings),
        strays=frozenset(strays),
        layout=tuple(each.name for each in result.fields) if bound.defines_columns else (),
        makeup={**outputs, "": result.rows},
        meanings=meanings,
        pairs=frozenset((first, second) for first, second in binding.pairs if first != second),
        takes_unnamed=takes_unnamed or bool(whole_rows),
        whole_rows=frozenset(whole_rows),
        faults=tuple(dict.fromkeys(binding.faults)),
        operands=_known(frozenset(operands)),
    )


def _was_passed_over(node: exp.Expr, bound: BoundScript) -> bool:
    if isinstance(node, exp.Table) and isinstance(node.parent, exp.From | exp.Join):
        return id(node) not in bound.binding.items
    return isinstance(node, exp.Select) and id(node) not in bound.binding.scopes


def _is_bound_within(column: exp.Column, bound: BoundScript) -> bool:
    return id(column) in bound.binding.stars or column.arg_key == "using"


def _is_inlined(name: Name) -> bool:
    """dbt compiles an ephemeral model into a CTE of each model that reads it."""
    return name[-1].startswith(_EPHEMERAL_PREFIX)


def _known(refs: Refs) -> Refs:
    return frozenset(ref for ref in refs if ref[0])
