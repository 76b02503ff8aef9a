"""A dbt manifest as catalog metadata, laid out as DataHub's dbt source lays it out.

That source is not used, because importing it needs the AWS and Google Cloud libraries.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, Final

from sqlglot import exp

from agent_graph.local_catalog.proposals import AspectProposal, propose
from guards.core.snapshot import Asset
from guards.core.urns import dataset_urn, entity_type, field_urn
from guards.dbt.assets import (
    DBT_ID,
    FROM_MANIFEST,
    assertion_of,
    properties_of,
    reader_assets,
    reader_urn,
)
from guards.dbt.manifest import project_of
from guards.dbt.nodes import READER_KINDS, TABLE_KINDS, Node, nodes_of
from guards.dbt.project import DbtTest, Model
from guards.jobs.check.matching import DOCUMENTED_ONLY
from guards.jobs.incident.dbt_results import DbtRun
from guards.sql.column_types import dialect_of, parse_type

Aspects = dict[str, Any]

_ACTOR: Final = "urn:li:corpuser:dbt"
_LOGICAL_TYPES: Final = {
    "BooleanType": {exp.DataType.Type.BOOLEAN},
    "DateType": {exp.DataType.Type.DATE},
    "NumberType": exp.DataType.NUMERIC_TYPES,
    "TimeType": exp.DataType.TEMPORAL_TYPES,
    "RecordType": exp.DataType.STRUCT_TYPES,
    "ArrayType": exp.DataType.ARRAY_TYPES,
}


def manifest_proposals(
    manifest: Node, described: Node, runs: Mapping[str, DbtRun]
) -> Iterator[AspectProposal]:
    """`described` is catalog.json, or empty. `runs` are those of the tests, by id."""
    for urn, aspects in _Manifest(manifest, described).entities(runs):
        for name, value in aspects.items():
            yield propose(urn, name, "UPSERT", value, {})


class _Manifest:
    def __init__(self, manifest: Node, described: Node) -> None:
        self._manifest = manifest
        self._platform = manifest["metadata"].get("adapter_type") or "warehouse"
        self._described = {**described.get("nodes", {}), **described.get("sources", {})}
        self._nodes = nodes_of(manifest, *TABLE_KINDS)
        """For what a `Model` leaves out: descriptions, owners, tags and the compiled SQL."""
        self._models = {id: m for id, m in project_of(manifest).items() if id in self._nodes}
        self._urns = {id: dataset_urn("dbt", m.stored_as.lower()) for id, m in self._models.items()}

    def entities(self, runs: Mapping[str, DbtRun]) -> Iterator[tuple[str, Aspects]]:
        # A source may declare a table that a model or a seed builds, and that one knows more.
        tables: dict[str, Model] = {}
        for model in sorted(self._models.values(), key=lambda model: model.kind != "source"):
            urn = self._urns[model.id]
            readers = tables[urn].readers if urn in tables else ()
            tables[urn] = replace(model, readers=(*readers, *model.readers))
            yield from self._table(tables[urn], self._nodes[model.id])
            for test in model.tests:
                key = f"{test.id}.{model.id}" if test.sql else test.id
                assertion = f"urn:li:assertion:{key}"
                yield assertion, {"assertionInfo": _assertion(urn, test)}
                if run := runs.get(test.id):
                    yield assertion, {"assertionRunEvent": _run_event(assertion, urn, run)}
        assets = reader_assets(tables)
        for id, node in nodes_of(self._manifest, *READER_KINDS).items():
            if asset := assets.get(reader_urn(id)):
                yield asset.urn, _reader(asset, node) | self._marks(node)

    def _table(self, model: Model, node: Node) -> Iterator[tuple[str, Aspects]]:
        id, name = model.id, model.stored_as.lower()
        urn, twin = self._urns[id], dataset_urn(self._platform, name)
        properties = {DBT_ID: id, FROM_MANIFEST: "true"} | properties_of(model)
        if id not in self._described:
            properties[DOCUMENTED_ONLY] = "true"
        about = {"name": node["name"], "description": node.get("description") or ""}
        aspects: Aspects = self._marks(node) | {
            "datasetProperties": about | {"customProperties": properties},
            "subTypes": {"typeNames": [model.kind.title()]},
        }
        if fields := list(self._fields(id, node)):
            aspects["schemaMetadata"] = {
                "schemaName": id,
                "platform": "urn:li:dataPlatform:dbt",
                "version": 0,
                "hash": "",
                "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
                "fields": fields,
            }
        if parents := [self._urns[each] for each in model.parents if each in self._urns]:
            upstreams = [{"dataset": parent, "type": "TRANSFORMED"} for parent in parents]
            aspects["upstreamLineage"] = {"upstreams": upstreams}
        if node.get("language") == "sql" and node.get("raw_code"):
            view = {"materialized": False, "viewLanguage": "SQL", "viewLogic": node["raw_code"]}
            compiled = node.get("compiled_code")
            aspects["viewProperties"] = view | (
                {"formattedViewLogic": compiled} if compiled else {}
            )
        if node.get("deprecation_date"):
            note = f"dbt deprecates it on {node['deprecation_date'][:10]}"
            aspects["deprecation"] = {"deprecated": True, "note": note, "actor": _ACTOR}
        if not model.ephemeral:
            # The warehouse's table is what gives the SQL its dialect.
            aspects["siblings"] = {"siblings": [twin], "primary": True}
            yield twin, {
                "datasetProperties": {
                    "name": model.table.lower(), "customProperties": {FROM_MANIFEST: "true"},
                },
                "siblings": {"siblings": [urn], "primary": False},
            }  # fmt: skip
        yield urn, aspects

    def _fields(self, id: str, node: Node) -> Iterator[Aspects]:
        documented = {name.lower(): each for name, each in (node.get("columns") or {}).items()}
        built = self._described.get(id, {}).get("columns", {})
        for column in (built or documented).values():
            about = documented.get(column["name"].lower(), {})
            native = column.get("type") or about.get("data_type") or ""
            kind = _logical_type(native, self._platform)
            constraints = {each.get("type") for each in about.get("constraints") or ()}
            yield {
                "fieldPath": column["name"],
                "nativeDataType": native,
                "type": {"type": {f"com.linkedin.schema.{kind}": {}}},
                "description": about.get("description") or column.get("comment") or "",
                "nullable": not constraints & {"not_null", "primary_key"},
                "isPartOfKey": "primary_key" in constraints,
                "globalTags": _tags(about),
            }

    def _marks(self, node: Node) -> Aspects:
        groups = self._manifest.get("groups", {}).values()
        holders = (node, *(group for group in groups if group["name"] == node.get("group")))
        named = [_meta(node).get("owner"), *(holder.get("owner") for holder in holders)]
        names = [o.get("email") or o.get("name") if isinstance(o, dict) else o for o in named]
        flat = [one for each in names for one in (each if isinstance(each, list) else [each])]
        owners = [
            {"owner": _urn("corpuser", str(name).lstrip("@")), "type": "DATAOWNER"}
            for name in dict.fromkeys(filter(None, flat))
        ]
        return {"ownership": {"owners": owners}, "globalTags": _tags(node)}


@lru_cache(maxsize=1024)
def _logical_type(native: str, platform: str) -> str:
    parsed = parse_type(native, dialect_of(platform)) if native else None
    kinds = (name for name, types in _LOGICAL_TYPES.items() if parsed and parsed.this in types)
    return next(kinds, "StringType")


def _reader(asset: Asset, node: Node) -> Aspects:
    about: Aspects = {"title": asset.name, "description": node.get("description") or ""}
    if node.get("url"):
        about["externalUrl"] = node["url"]
    for urn in asset.inputs:
        key = "inputEdges" if asset.kind == "chart" else f"{entity_type(urn)}Edges"
        about.setdefault(key, []).append({"destinationUrn": urn})
    fields = [{"schemaFieldUrn": field_urn(e.source, e.source_column)} for e in asset.edges]
    return {f"{asset.kind}Info": about, "inputFields": {"fields": fields}}


def _meta(node: Node) -> Mapping[str, Any]:
    own, configured = node.get("meta"), (node.get("config") or {}).get("meta")
    return {**(node.get("source_meta") or {}), **(own or {}), **(configured or {})}


def _tags(node: Node) -> Aspects:
    """`meta: {contains_pii: true}` is how many projects spell a tag."""
    names = [*(node.get("tags") or ()), *((node.get("config") or {}).get("tags") or ())]
    names += (key for key, value in _meta(node).items() if value is True)
    return {"tags": [{"tag": _urn("tag", name)} for name in dict.fromkeys(names)]}


def _urn(kind: str, name: str) -> str:
    plain = name.translate(str.maketrans(",()", "___"))
    return name if name.startswith("urn:li:") else f"urn:li:{kind}:{plain}"


def _assertion(urn: str, test: DbtTest) -> Aspects:
    known = assertion_of(test)
    native = dict(known.parameters)
    value = None if known.operator == "_NATIVE_" else native.pop("value", None)
    check = {
        "dataset": urn,
        "scope": "DATASET_COLUMN" if known.columns else "DATASET_ROWS",
        "fields": [field_urn(urn, column) for column in known.columns],
        "operator": known.operator,
        "aggregation": known.aggregation,
        "parameters": {"value": {"value": value, "type": "UNKNOWN"}} if value else {},
        "nativeType": test.id.split(".")[2],
        "nativeParameters": native,
        "logic": test.sql,
    }
    return {"type": "DATASET", "datasetAssertion": check, "customProperties": {DBT_ID: test.id}}


def _run_event(assertion: str, table: str, run: DbtRun) -> Aspects:
    return {
        "timestampMillis": int(run.ended.timestamp() * 1000),
        "runId": run.ended.isoformat(),
        "assertionUrn": assertion,
        "asserteeUrn": table,
        "status": "COMPLETE",
        "result": {"type": run.result},
    }
