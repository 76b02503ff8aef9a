"""A project as dbt's manifest.json describes it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Final

from guards.dbt.files import RefTargets, render
from guards.dbt.project import DbtTest, Model, Project, place_of

Node = Mapping[str, Any]

_KINDS: Final = ("model", "seed", "snapshot", "source")


def is_manifest(content: object) -> bool:
    metadata = content.get("metadata") if isinstance(content, dict) else None
    return isinstance(metadata, dict) and "/manifest/" in str(metadata.get("dbt_schema_version"))


def tables_of(manifest: Node) -> dict[str, Node]:
    nodes = {**manifest["nodes"], **manifest["sources"]}
    return {id: node for id, node in nodes.items() if node["resource_type"] in _KINDS}


def tests_of(manifest: Node) -> Iterator[tuple[str, str, DbtTest]]:
    """Yield each test's id, a table that it checks, and the test."""
    for id, node in manifest["nodes"].items():
        if node["resource_type"] != "test":
            continue
        test = DbtTest(node["name"], sql=node.get("raw_code") or "")
        if generic := node.get("test_metadata"):
            given = generic.get("kwargs") or {}
            arguments = {k: v for k, v in given.items() if k not in ("model", "column_name")}
            arguments["config"] = node.get("config") or {}
            test = DbtTest(generic["name"], (node.get("column_name") or "").strip('"`'), arguments)
        # A relationships test depends on its parent too, and a source's has no `attached_node`.
        parents = parents_of(node)[-1:] if generic else parents_of(node)
        for table in [node["attached_node"]] if node.get("attached_node") else parents:
            yield id, table, test


def parents_of(node: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys((node.get("depends_on") or {}).get("nodes") or ()))


def project_of(manifest: Node) -> Project:
    nodes = tables_of(manifest)
    tests = defaultdict(list)
    for _, table, test in tests_of(manifest):
        tests[table].append(test)
    models = {id: _model(id, node, tuple(tests[id])) for id, node in nodes.items()}
    targets = RefTargets()
    for id, node in nodes.items():
        targets.add(
            models[id], node.get("source_name"), node.get("version"), node.get("latest_version")
        )
    return {
        id: replace(model, sql=_sql(model, nodes, models, targets)) if model.is_query else model
        for id, model in models.items()
    }


def _model(id: str, node: Node, tests: tuple[DbtTest, ...]) -> Model:
    config = node.get("config") or {}
    types = dict(config.get("column_types") or {})
    if (config.get("contract") or {}).get("enforced"):
        types = {name: each.get("data_type") or "" for name, each in node["columns"].items()}
    is_seed = node["resource_type"] == "seed"
    code = node.get("raw_code") or node.get("raw_sql") or ""
    return Model(
        id=id,
        name=node["name"],
        table=node.get("identifier") or node.get("alias") or node["name"],
        schema=node.get("schema") or "",
        path=node.get("original_file_path") or "",
        template=node["checksum"]["checksum"] if is_seed else code,
        parents=parents_of(node),
        types={name.lower(): kind for name, kind in types.items()},
        ephemeral=config.get("materialized") == "ephemeral",
        tests=tests,
        # Rendered, it may differ between two targets of the same commit.
        place=place_of(node.get("unrendered_config") or {}),
    )


def _sql(
    model: Model, nodes: Mapping[str, Node], models: Project, targets: RefTargets
) -> str | None:
    node = nodes[model.id]
    if node.get("language", "sql") != "sql":
        return None
    # The plain rendering comes first, since it is the same whether or not a side was compiled.
    if (plain := render(model.template, targets)[0]) is not None:
        return plain
    sql: str | None = node.get("compiled_code") or node.get("compiled_sql")
    if not sql:
        return None
    # An ephemeral parent is compared as a model of its own, not once more inside each child.
    for cte in node.get("extra_ctes") or ():
        name = cte["sql"].split()[0]
        sql = sql.replace(cte["sql"], f" {name} as (select * from {models[cte['id']].relation})")
    for id in (*model.parents, model.id):
        if written := nodes.get(id, {}).get("relation_name"):
            sql = re.sub(rf"(?<!\w){re.escape(written)}(?!\w)", models[id].relation, sql)
    return sql
