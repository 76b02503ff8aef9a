"""The settings, hooks and tests that name a table's columns.

Any string in a node counts, unless its key is known to hold no column. So a setting that dbt or
an adapter adds later is a reader without a line of code here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Final

from guards.dbt.jinja import blocks_in, has_jinja, render, spoken, tags_in
from guards.dbt.nodes import (
    PROJECT_FILE,
    TABLE_KINDS,
    Macros,
    Node,
    PlacedText,
    RefTargets,
    code_of,
    config_of,
    entries_of,
    nodes_of,
    placed,
    strings_in,
)
from guards.dbt.project import OWN_TABLE, DbtReader, key_of

PROSE: Final = {"name", "label", "description", "meta", "tags", "docs", "group", "enabled"}
_BOOKKEEPING: Final = """
    resource_type package_name unique_id fqn path original_file_path patch_path build_path root_path
    compiled_path checksum depends_on refs sources functions doc_blocks language raw_code raw_sql
    compiled_code compiled_sql extra_ctes relation_name unrendered_config config_call_dict header
    unrendered_config_call_dict unrendered_database unrendered_schema primary_key defer_relation
    source_name source_description source_meta version versions latest_version deprecation_date
"""
_NO_COLUMN: Final = """
    database schema alias identifier target_database target_schema access grants labels loader
    materialized strategy incremental_strategy on_schema_change on_configuration_change hard_deletes
    batch_size begin period granularity time_granularity data_type type agg format file_format
    location external external_location delimiter packages static_analysis
    severity warn_if error_if store_failures_as values value_set datepart
    date_part regex snapshot_meta_column_names quoting updates_on
"""
_SKIPPED: Final = {*PROSE, *_NO_COLUMN.split()}
_NO_SETTING: Final = {
    *_BOOKKEEPING.split(),
    "config",
    "columns",
    "constraints",
    "tests",
    "data_tests",
}
_OF_THE_TESTED_TABLE: Final = ("column_name", "where", "from_condition")
_OF_THE_OTHER_TABLE: Final = (
    *("field", "to_condition"),
    *("compare_expression", "compare_group_by", "compare_row_condition"),
)
# Only the groups are names: the rest is a comment, a literal, a type, a number or a function.
_WORD: Final = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|\binterval\s+'?\d+'?\s+\w+|'[^']*'|(?:::|\bas\s)\s*\w+|\d\w*"""
    r"""|"([^"\n]+)"|`([^`\n]+)`|([\w$]++)(?!\()""",
    re.DOTALL | re.IGNORECASE,
)
_FROM_THIS: Final = re.compile(
    r"\bselect\b((?:(?!\bselect\b).){0,500}?)\{\{-?\s*this\b", re.I | re.S
)
_ALIAS: Final = re.compile(r"\bas\s+(\w+)", re.IGNORECASE)
_CELL: Final = re.compile(r"([^,]+)")
Found = Iterator[tuple[str, DbtReader]]
"""Each reader, after the id of the table that it reads."""


def words_in(text: str, *, is_name: bool = False) -> dict[str, int]:
    """Return each word that could be a column, with its first line if the text has a place."""
    sql, words = spoken(text).lower(), {}
    first = text.line if isinstance(text, PlacedText) else 0
    for match in () if is_name else _WORD.finditer(sql):
        if match.lastindex and match[match.lastindex] not in words:
            words[match[match.lastindex]] = first and first + sql.count("\n", 0, match.start())
    # A setting may give a name with spaces in it, and no quotes.
    if is_name or re.fullmatch(r"\w[\w -]*", sql):
        words[sql.strip().strip('"`')] = first
    return words


def tables_tested_by(test: Node, targets: RefTargets) -> list[str]:
    if test.get("attached_node"):
        return [test["attached_node"]]
    # A relationships test depends on its parent too, and a source's has no `attached_node`.
    parents = list(targets.parents_of(test))
    return parents[-1:] if test.get("test_metadata") else parents


class NameReaders:
    def __init__(self, manifest: Node, targets: RefTargets, macros: Macros) -> None:
        self._manifest, self._targets, self._macros = manifest, targets, macros
        self._tables = nodes_of(manifest, *TABLE_KINDS)
        self._by_name = defaultdict(list)
        for id, node in self._tables.items():
            name = node.get("identifier") or node.get("alias") or node["name"]
            self._by_name[str(name).lower()].append(id)

    def readers(self) -> Found:
        for id, node in self._tables.items():
            yield from self._settings(id, node)
            yield from self._columns(id, node)
        for node in nodes_of(self._manifest, "operation").values():
            yield from self._statement("an on-run hook", node, code_of(node), None)
        for node in nodes_of(self._manifest, "test").values():
            yield from self._generic(node) if node.get("test_metadata") else self._singular(node)
        for node in nodes_of(self._manifest, "unit_test").values():
            yield from self._unit_test(node)

    def _settings(self, id: str, node: Node) -> Found:
        settings = {**node, **{key: value for key, value in config_of(node).items() if value}}
        types = settings.pop("column_types", None) or {}
        yield from _named(id, "its column_types", node, types, is_name=True)
        settings = {key: value for key, value in settings.items() if key not in _NO_SETTING}
        for keys, text in strings_in(settings, _SKIPPED):
            if keys[0].endswith(("hook", "sql_header", "_query")):
                yield from self._statement(f"the {keys[0]} of {node['name']}", node, text, id)
            else:
                yield from _named(id, f"its {keys[0]}", node, [text])
        code = placed(code_of(node), node)
        for first, last in blocks_in(code, "if"):
            for query in _FROM_THIS.finditer(code, first.end, last.start):
                yield from _named(id, "its incremental filter", node, [_part_of(code, query)])

    def _columns(self, id: str, node: Node) -> Found:
        columns = entries_of(node, "columns")
        for key in ("dimension", "entity", "granularity"):
            names = [column["name"] for column in columns if column.get(key)]
            yield from _named(id, f"its {key}", node, names, is_name=True)
        # Without a contract, dbt only documents the columns and applies no constraint.
        if not (config_of(node).get("contract") or {}).get("enforced"):
            return
        yield from _named(id, "its contract", node, (c["name"] for c in columns), is_name=True)
        for constraint in (c for each in (node, *columns) for c in entries_of(each, "constraints")):
            texts = (text for _, text in strings_in(constraint, {*_SKIPPED, "to", "to_columns"}))
            yield from _named(id, "its constraints", node, texts)
            to = constraint.get("to") or ""
            for parent in self._targets.ids_in(to) or self._tables_named(to):
                name = f"a foreign key of {node['name']}"
                yield from _named(parent, name, node, constraint.get("to_columns") or ())

    def _statement(self, name: str, node: Node, text: str, owner: str | None) -> Found:
        """A hook reads the tables that it names, itself or in its macros, and no other."""
        texts = [text, *self._macros.bodies(text, node)]
        tables = [id for each in texts for id in self._targets.ids_in(each)]
        tables += (id for each in texts for id in self._tables_named(each))
        if owner and any("this" in tag.words for each in texts for tag in tags_in(each)):
            tables.append(owner)
        for table in dict.fromkeys(tables):
            yield from _named(table, name, node, texts)

    def _tables_named(self, text: str) -> list[str]:
        return [id for word in words_in(text) for id in self._by_name.get(word, ())]

    def _generic(self, node: Node) -> Found:
        kind, given = node["test_metadata"]["name"], node["test_metadata"].get("kwargs") or {}
        own, name = tables_tested_by(node, self._targets), f"the test {kind}"
        arguments = {**given, **config_of(node), "column_name": node.get("column_name")}
        calls = {text: self._targets.ids_in(text) for _, text in strings_in(given, ["model"])}
        others = [id for ids in calls.values() for id in ids]
        tested = "".join(f" of {self._tables[id]['name']}" for id in own if id in self._tables)
        for keys, text in strings_in(arguments, {*_SKIPPED, "model"}):
            if calls.get(text) and not has_jinja(text):
                continue  # It is only the other table's name.
            if not (others and keys[0] in _OF_THE_OTHER_TABLE):
                yield from (each for id in own for each in _named(id, name, node, [text]))
            if keys[0] not in _OF_THE_TESTED_TABLE:
                yield from (e for id in others for e in _named(id, name + tested, node, [text]))
        # A test that the project defines may have a column written into it.
        bodies = self._macros.bodies(f"{{{{ test_{kind} }}}}", node)
        for table in own:
            yield from _named(table, name, node, bodies)

    def _singular(self, node: Node) -> Found:
        code, tables = code_of(node), self._targets.parents_of(node)
        texts = [code, *self._macros.bodies(code, node)]
        sql = render(code, lambda call: self._targets.find(call).relation, full_refresh=True)
        for table in tables:
            query = (sql or "").replace(f"{key_of(table)}.", f"{OWN_TABLE}.") if tables[1:] else ""
            for _, reader in _named(table, f"the test {node.get('name')}", node, texts):
                yield table, replace(reader, sql=query)

    def _unit_test(self, node: Node) -> Found:
        own, expected = f"ref({str(node['model'])!r})", node.get("expect") or {}
        # SQL that is given stands in for the whole table, so a column too many does no harm.
        given = [each for each in entries_of(node, "given") if each.get("format") != "sql"]
        for fixture in (*given, expected):
            call = own if fixture.get("input", "this") == "this" else fixture["input"]
            for table in self._targets.ids_in(call):
                names = _columns_of(fixture)
                yield from _named(table, f"the unit test {node['name']}", node, names, is_name=True)


def _columns_of(fixture: Node) -> list[str]:
    rows = fixture.get("rows") or ""
    if not isinstance(rows, str):
        return [name for row in rows for name in row]
    if fixture.get("format") == "sql":
        return [_part_of(rows, alias) for alias in _ALIAS.finditer(rows)]
    return [_part_of(rows, cell) for cell in _CELL.finditer(rows.partition("\n")[0])]


def _named(
    table: str, name: str, node: Node, texts: Iterable[str], *, is_name: bool = False
) -> Found:
    by_path: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for text in texts:
        if isinstance(text, str) and (words := words_in(text, is_name=is_name)):
            path = _path_of(text, node)
            by_path[path] = words | by_path[path]
    return ((table, DbtReader(name, path, columns)) for path, columns in by_path.items())


def _path_of(text: str, node: Node) -> str:
    """A manifest does not say which file a setting is from, so the likeliest is given."""
    if isinstance(text, PlacedText):
        return text.path
    own, described_in = node.get("original_file_path") or "", node.get("patch_path") or ""
    is_in_config = any(text in word for tag in tags_in(code_of(node)) for word in tag.words)
    if is_in_config or node.get("resource_type") not in ("model", "seed", "snapshot"):
        return own.removeprefix("./")
    return described_in.rpartition("://")[2] or (own if own.endswith(".yml") else PROJECT_FILE)


def _part_of(text: str, match: re.Match[str]) -> str:
    return text.part(*match.span(1)) if isinstance(text, PlacedText) else match[1]
