"""The one way to a `Project`: from dbt's manifest, or from files that were read into its form."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Final

from guards.dbt.jinja import render
from guards.dbt.nodes import (
    TABLE_KINDS,
    Macros,
    Node,
    RefTargets,
    code_of,
    config_of,
    entries_of,
    nodes_of,
)
from guards.dbt.project import DbtReader, DbtTest, Model, Project
from guards.dbt.readers import NameReaders, tables_tested_by
from guards.dbt.semantic import SemanticLayer

_PLAINLY_QUOTED: Final = re.compile(r'^["`](\w+)["`]$')


def is_manifest(content: object) -> bool:
    metadata = content.get("metadata") if isinstance(content, dict) else None
    return isinstance(metadata, dict) and "/manifest/" in str(metadata.get("dbt_schema_version"))


def project_of(manifest: Node, targets: RefTargets | None = None) -> Project:
    """`targets` may know an earlier commit, so that a `ref` to a deleted model still means it."""
    targets = targets or RefTargets()
    nodes = nodes_of(manifest, *TABLE_KINDS)
    models = {id: _model(id, node) for id, node in nodes.items()}
    for id, node in nodes.items():
        targets.add(models[id], node)
    macros, tests, readers = Macros(manifest), defaultdict(list), defaultdict(list)
    for table, test in _tests(manifest, targets):
        tests[table].append(test)
    for finder in (NameReaders(manifest, targets, macros), SemanticLayer(manifest, targets)):
        for table, reader in finder.readers():
            readers[table].append(reader)
    project = {
        id: replace(
            model,
            sql=_sql(model, nodes, models, targets) if model.is_query else None,
            parents=targets.parents_of(nodes[id]),
            tests=tuple(tests[id]),
            readers=_gathered(readers[id]),
            macros=macros.texts(nodes[id]),
        )
        for id, model in models.items()
    }
    absent = {}
    for id in sorted(readers.keys() - project.keys()):
        model = targets.unknown.get(id) or targets.stand_in(id)
        absent[model.id] = replace(model, readers=_gathered(readers[id]))
    return targets.unknown | absent | project


def _gathered(readers: list[DbtReader]) -> tuple[DbtReader, ...]:
    """Forty `not_null` tests of one table are one reader of forty columns."""
    found: dict[tuple[str, str], DbtReader] = {}
    for reader in readers:
        first = found.setdefault((reader.name, reader.path), reader)
        columns, through = {**reader.columns, **first.columns}, first.through or reader.through
        found[reader.name, reader.path] = replace(first, columns=columns, through=through)
    return tuple(found.values())


def _model(id: str, node: Node) -> Model:
    config = config_of(node)
    types = dict(config.get("column_types") or {})
    if (config.get("contract") or {}).get("enforced"):
        types = {each["name"]: each.get("data_type") or "" for each in entries_of(node, "columns")}
    table = str(node.get("identifier") or node.get("alias") or node["name"])
    # Rendered, the place may differ between two targets of the same commit.
    written = (node.get("unrendered_config") or {}).get
    # In dbt_project.yml, a folder may be called `database` or `schema` too.
    place = (
        part if isinstance(part := written(key), str) else "" for key in ("database", "schema")
    )
    is_digest = id.startswith("seed.") and "checksum" in node
    return Model(
        id=id,
        name=str(node["name"]),
        table=table,
        schema=str(node.get("schema") or ""),
        path=node.get("original_file_path") or "",
        template=node["checksum"]["checksum"] if is_digest else str(code_of(node)),
        columns=tuple(node.get("header") or ()),
        types={str(name).lower(): str(kind) for name, kind in types.items()},
        ephemeral=config.get("materialized") == "ephemeral",
        place=".".join(place).lower().rstrip("."),
        stored_as=".".join(filter(None, (node.get("database"), node.get("schema"), table))),
        access=str(config.get("access") or node.get("access") or ""),
        is_incremental=config.get("materialized") == "incremental",
        first_line=getattr(code_of(node), "line", 1),
    )


def _tests(manifest: Node, targets: RefTargets) -> Iterator[tuple[str, DbtTest]]:
    for id, node in nodes_of(manifest, "test").items():
        test = DbtTest(str(node.get("name", id)), sql=str(code_of(node)))
        if generic := node.get("test_metadata"):
            given = generic.get("kwargs") or {}
            arguments = {k: v for k, v in given.items() if k not in ("model", "column_name")}
            arguments |= {"config": node["config"]} if node.get("config") else {}
            test = DbtTest(str(generic["name"]), arguments=arguments)
        test = replace(
            test, id=id, column=_PLAINLY_QUOTED.sub(r"\1", node.get("column_name") or "")
        )
        yield from ((table, test) for table in tables_tested_by(node, targets))


def _sql(
    model: Model, nodes: Mapping[str, Node], models: Project, targets: RefTargets
) -> str | None:
    node = nodes[model.id]
    if node.get("language", "sql") != "sql":
        return None
    # The plain rendering comes first, since it is the same whether or not a side was compiled.
    plain = render(model.template, lambda call: targets.find(call).relation, full_refresh=True)
    sql: str | None = node.get("compiled_code") or node.get("compiled_sql")
    if plain is not None or not sql:
        return plain
    # An ephemeral parent is compared as a model of its own, not once more inside each child.
    for cte in node.get("extra_ctes") or ():
        name = cte["sql"].split()[0]
        sql = sql.replace(cte["sql"], f" {name} as (select * from {models[cte['id']].relation})")
    for id in (*targets.parents_of(node), model.id):
        if written := nodes.get(id, {}).get("relation_name"):
            sql = re.sub(rf"(?<!\w){re.escape(written)}(?!\w)", models[id].relation, sql)
    return sql
