"""The stages of a dbt model or a view, which change by their SQL and not by ALTER TABLE."""

import re
from collections.abc import Sequence
from typing import Final

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from guards.builders.migration.migration import Migration
from guards.builders.migration.scripts import Stages
from guards.builders.migration.sql.views import replacing_view
from guards.dbt.template import after_config
from guards.sql.binder import bind
from guards.sql.dialects import facts_of
from guards.sql.mentions import mentions
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.spelling import in_comment, sql_name
from guards.sql.statement import Edit, Source, Statement, parse_statement

Span = tuple[int, int]

_OPENS: Final = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSES: Final = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)


def definition_stages(source: Source, migration: Migration) -> Stages:
    """Raises UnresolvedSqlError if a person must make the edits."""
    if not source.is_template:
        source = replacing_view(source, migration.relation)
    expand, contract = _edited(source, migration) or _selected_from(source, migration)
    if migration.operation == "drop":
        notice = f"-- Deprecated: {in_comment(migration.old)} will be dropped. Do not read it.\n"
        start = int(source.text.startswith("\ufeff"))
        expand = source.edited([Edit(start, start, notice)])
    return Stages(expand, contract, undo_contract=expand, undo_expand=source.text)


def _edited(source: Source, migration: Migration) -> tuple[str, str] | None:
    """Edit the select list, where nothing else depends on how it is written."""
    try:
        statement = parse_statement(source)
    except UnresolvedSqlError:
        return None
    query = _naming_select(statement, migration)
    names = [each.output_name.lower() for each in query.selects] if query else []
    if not query or names.count(migration.old.lower()) != 1:
        return None
    index = names.index(migration.old.lower())
    spans = _select_list(statement, query, index)
    if len(spans) != len(names) or not _stands_alone(statement, query, spans, index, migration):
        return None
    item, (start, end) = query.selects[index], spans[index]
    if isinstance(item, exp.Alias):
        before_alias = source.text[start : statement.span(item.args["alias"])[0]]
        value = re.sub(r"(\s+as)?\s*$", "", before_alias, flags=re.IGNORECASE)
    else:
        value = source.text[start:end]
    new_item = _new_item(source, migration, value)
    expand, contract = _list_edits(source, spans, index, new_item)
    if declared := _declared_columns(statement):
        more = _list_edits(source, declared, index, _new_name(source, migration))
        return source.edited([expand, more[0]]), source.edited([contract, more[1]])
    return source.edited([expand]), source.edited([contract])


def _naming_select(statement: Statement, migration: Migration) -> exp.Select | None:
    """Return the final select or, for a rename, the one from which a `*` hands the column on."""
    query, old = statement.query, migration.old.lower()
    if not isinstance(query, exp.Select):
        return None
    if not query.is_star:
        return query
    if migration.operation != "rename":
        return None
    outputs = bind([query], statement.source.dialect, lambda _: None).result.fields
    field = next((each for each in outputs if each.name == old), None)
    while field and field.item and field.inputs:
        field = field.inputs[0]
    select = field.node.parent if field and field.node else None
    if not isinstance(select, exp.Select) or isinstance(select.parent, exp.SetOperation):
        return None
    end = max(name.meta.get("end", 0) for name in select.find_all(exp.Identifier))
    later = (name for name in query.find_all(exp.Identifier) if name.meta.get("start", 0) > end)
    return None if any(n.name.lower() in (old, migration.new.lower()) for n in later) else select


def _stands_alone(
    statement: Statement, query: exp.Select, spans: Sequence[Span], index: int, migration: Migration
) -> bool:
    tags = (at for at, text in statement.mask.opaque.items() if text.startswith("{%"))
    if any(spans[0][0] <= at <= spans[-1][1] for at in tags):
        return False
    item = query.selects[index]
    if "--" in statement.source.text[slice(*spans[index])]:
        return False
    elsewhere = [n for key, n in query.args.items() if key not in ("with_", "expressions") and n]
    elsewhere += [other for other in query.selects if other is not item]
    nodes = [n for each in elsewhere for n in (each if isinstance(each, list) else [each])]
    trees = [node for node in nodes if isinstance(node, exp.Expr)]
    bare = {c.name.lower() for tree in trees for c in tree.find_all(exp.Column) if not c.table}
    # In `cents(total) as total`, the input has a `total`, which the other items mean too.
    is_shadow = len(mentions(statement.source.text[slice(*spans[index])], migration.old)) > 1
    is_reused = item.alias and migration.old.lower() in bare
    is_ordered_by = is_reused and query.args.get("order")
    if migration.new.lower() in bare or is_ordered_by or (is_reused and not is_shadow):
        return False
    group, order = query.args.get("group"), query.args.get("order")
    keys = [
        *(group.expressions if group else ()),
        *(ordered.this for ordered in (order.expressions if order else ())),
    ]
    by_position = any(key.is_int for key in keys) or bool(group and group.args.get("all"))
    is_lone_total = not group and item.find(exp.AggFunc)
    decides_rows = by_position or is_lone_total or query.args.get("distinct")
    return not item.find(exp.Explode) and (migration.operation == "rename" or not decides_rows)


def _select_list(statement: Statement, query: exp.Select, index: int) -> list[Span]:
    item, tokens = query.selects[index], _tokens(statement)
    place = (item.args.get("alias") or item.this).meta.get("start", 0)
    depth, first = 0, None
    for number in reversed([n for n, token in enumerate(tokens) if token.start < place]):
        kind = tokens[number].token_type
        depth += (kind in _CLOSES) - (kind in _OPENS)
        if depth == 0 and kind is TokenType.SELECT:
            first = number + 1
            break
    has_top = query.args.get("limit") and facts_of(statement.source.dialect).limits_with_top
    if first is None or has_top:
        return []
    if distinct := query.args.get("distinct"):
        if distinct.args.get("on"):
            return []
        first += 1
    return _items(tokens[first:])


def _declared_columns(statement: Statement) -> list[Span]:
    """Return the places of the names in `CREATE VIEW name (a, b)`."""
    if not isinstance(statement.tree.this, exp.Schema):
        return []
    tokens = _tokens(statement)
    opening = next(i for i, token in enumerate(tokens) if token.token_type is TokenType.L_PAREN)
    return _items(tokens[opening + 1 :])


def _items(tokens: Sequence[Token]) -> list[Span]:
    """Split at the outermost commas, up to the end of the list."""
    items: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        kind = token.token_type
        depth += (kind in _OPENS) - (kind in _CLOSES)
        is_operator = bool(items[-1]) and items[-1][-1].token_type is TokenType.DISTINCT
        if depth < 0 or (depth == 0 and kind is TokenType.FROM and not is_operator):
            return [(item[0].start, item[-1].end + 1) for item in items if item]
        if depth == 0 and kind is TokenType.COMMA:
            items.append([])
        else:
            items[-1].append(token)
    return []


def _list_edits(source: Source, spans: Sequence[Span], index: int, new: str) -> tuple[Edit, Edit]:
    """The new item comes last, as ADD COLUMN would put it, and later takes the old one's place."""
    last_start, last_end = spans[-1]
    added = Edit(last_end, last_end, source.separator(last_start) + new)
    start, end = spans[index]
    if new:
        return added, Edit(start, end, new)
    if index + 1 < len(spans):
        comma = re.match(r"\s*,[ \t]*", source.text[end:])
        indent = re.search(r"\r?\n[ \t]*$", source.text[:start])
        ends_line = comma and source.text[end + comma.end() :].startswith(("\n", "\r"))
        start = indent.start() if indent and ends_line else start
        return added, Edit(start, end + comma.end() if comma else spans[index + 1][0], "")
    return added, Edit(spans[index - 1][1], end, "")


def _selected_from(source: Source, migration: Migration) -> tuple[str, str]:
    """Any other query stays as it is, inside one that picks the columns."""
    start = after_config(source.text) if source.is_template else _query_start(source)
    kept = [source.escaped(sql_name(name, source.dialect)) for name in migration.columns]
    index = migration.columns.index(migration.old)
    new_item = _new_item(source, migration, kept[index])
    select, origin = source.keyword("select"), source.keyword("from")
    body = source.text[start:].rstrip()

    def around(items: Sequence[str]) -> str:
        listing = ",\n    ".join(filter(None, items))
        text = f"{select}\n    {listing}\n{origin} (\n{body}\n) unchanged\n"
        return source.edited([Edit(start, len(source.text), text)])

    return around([*kept, new_item]), around([*kept[:index], new_item, *kept[index + 1 :]])


def _query_start(source: Source) -> int:
    statement = parse_statement(source)
    if isinstance(statement.tree.this, exp.Schema):
        raise UnresolvedSqlError("names its columns by position")
    tokens = _tokens(statement)
    keyword = next(i for i, token in enumerate(tokens) if token.token_type is TokenType.ALIAS)
    return tokens[keyword + 1].start


def _new_item(source: Source, migration: Migration, value: str) -> str:
    if migration.operation == "drop":
        return ""
    alias = source.keyword("as")
    if migration.operation == "retype":
        kind = source.escaped(migration.cast_type(migration.new_type))
        value = f"{source.keyword('cast')}({value} {alias} {kind})"
    return f"{value} {alias} {_new_name(source, migration)}"


def _new_name(source: Source, migration: Migration) -> str:
    return migration.new and source.escaped(sql_name(migration.new, source.dialect))


def _tokens(statement: Statement) -> list[Token]:
    return sqlglot.tokenize(statement.mask.sql.replace("\ufeff", " "), statement.source.dialect)
