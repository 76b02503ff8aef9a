"""A dbt manifest as catalog metadata, laid out as DataHub's dbt source lays it out.

That source is not used, because importing it needs the AWS and Google Cloud libraries.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Final

import orjson
from sqlglot import exp

from agent_graph.local_catalog.proposals import AspectProposal, propose
from guards.core.urns import dataset_urn, field_urn
from guards.dbt.manifest import Node, parents_of, tables_of, tests_of
from guards.dbt.project import DbtTest
from guards.jobs.check.matching import DBT_ID, DOCUMENTED_ONLY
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


def manifest_proposals(manifest: Node, described: Node) -> Iterator[AspectProposal]:
    """`described` is catalog.json, or empty."""
    for urn, aspects in _Manifest(manifest, described).entities():
        for name, value in aspects.items():
            yield propose(urn, name, "UPSERT", value, {})


class _Manifest:
    def __init__(self, manifest: Node, described: Node) -> None:
        self._manifest = manifest
        self._platform = manifest["metadata"].get("adapter_type") or "warehouse"
        self._described = {**described.get("nodes", {}), **described.get("sources", {})}
        self._nodes = tables_of(manifest)
        self._urns = {id: dataset_urn("dbt", _name(node)) for id, node in self._nodes.items()}

    def entities(self) -> Iterator[tuple[str, Aspects]]:
        # A source may declare a table that a model or a seed builds, and that one knows more.
        for id in sorted(self._nodes, key=lambda id: not id.startswith("source.")):
            yield from self._table(id, self._nodes[id])
        for id, table, test in tests_of(self._manifest):
            if urn := self._urns.get(table):
                key = id if not test.sql else f"{id}.{table}"
                yield f"urn:li:assertion:{key}", {"assertionInfo": _assertion(id, urn, test)}
        for id, exposure in self._manifest.get("exposures", {}).items():
            about = {
                "title": exposure.get("label") or exposure["name"],
                "description": exposure.get("description") or "",
                "datasetEdges": [{"destinationUrn": urn} for urn in self._parents(exposure)],
                **({"externalUrl": exposure["url"]} if exposure.get("url") else {}),
            }
            yield f"urn:li:dashboard:(dbt,{id})", {"dashboardInfo": about} | self._marks(exposure)

    def _table(self, id: str, node: Node) -> Iterator[tuple[str, Aspects]]:
        urn, twin = self._urns[id], dataset_urn(self._platform, _name(node))
        properties = {DBT_ID: id} | ({} if id in self._described else {DOCUMENTED_ONLY: "true"})
        about = {"name": node["name"], "description": node.get("description") or ""}
        aspects: Aspects = self._marks(node) | {
            "datasetProperties": about | {"customProperties": properties},
            "subTypes": {"typeNames": [node["resource_type"].title()]},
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
        if parents := self._parents(node):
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
        if (node.get("config") or {}).get("materialized") != "ephemeral":
            # The warehouse's table is what gives the SQL its dialect.
            aspects["siblings"] = {"siblings": [twin], "primary": True}
            yield twin, {
                "datasetProperties": {"name": _name(node).rpartition(".")[2]},
                "siblings": {"siblings": [urn], "primary": False},
            }  # fmt: skip
        yield urn, aspects

    def _parents(self, node: Node) -> list[str]:
        return [self._urns[id] for id in parents_of(node) if id in self._urns]

    def _fields(self, id: str, node: Node) -> Iterator[Aspects]:
        documented = {name.lower(): each for name, each in (node.get("columns") or {}).items()}
        built = self._described.get(id, {}).get("columns", {})
        for column in (built or documented).values():
            about = documented.get(column["name"].lower(), {})
            native = column.get("type") or about.get("data_type") or ""
            parsed = parse_type(native, dialect_of(self._platform)) if native else None
            kinds = (
                name for name, types in _LOGICAL_TYPES.items() if parsed and parsed.this in types
            )
            constraints = {each.get("type") for each in about.get("constraints") or ()}
            yield {
                "fieldPath": column["name"],
                "nativeDataType": native,
                "type": {"type": {f"com.linkedin.schema.{next(kinds, 'StringType')}": {}}},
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


def _name(node: Node) -> str:
    table = node.get("identifier") or node.get("alias") or node["name"]
    return ".".join(filter(None, (node.get("database"), node.get("schema"), table))).lower()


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


def _assertion(id: str, urn: str, test: DbtTest) -> Aspects:
    arguments = {**test.arguments, **({"column_name": test.column} if test.column else {})}
    standard: Mapping[str, tuple[str, str, str | None]] = {
        "not_null": ("NOT_NULL", "IDENTITY", None),
        "unique": ("EQUAL_TO", "UNIQUE_PROPOTION", "1.0"),
        "accepted_values": ("IN", "IDENTITY", orjson.dumps(arguments.get("values")).decode()),
    }
    operator, aggregation, value = standard.get(test.name, ("_NATIVE_", "_NATIVE_", None))
    check = {
        "dataset": urn,
        "scope": "DATASET_COLUMN" if test.column else "DATASET_ROWS",
        "fields": [field_urn(urn, test.column)] if test.column else [],
        "operator": operator,
        "aggregation": aggregation,
        "parameters": {"value": {"value": value, "type": "UNKNOWN"}} if value else {},
        "nativeType": id.split(".")[2],
        "nativeParameters": {key: str(given) for key, given in arguments.items()},
        "logic": test.sql,
    }
    return {"type": "DATASET", "datasetAssertion": check, "customProperties": {DBT_ID: id}}
