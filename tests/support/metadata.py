"""Write small DataHub metadata files. Each builder returns a list of proposals.

    write_catalog(
        path,
        dataset(ORDERS, columns={"id": "INT NOT NULL", "amt": "NUMERIC(10,2)"}),
        dataset(REVENUE, columns={"amount": "NUMERIC"}, edges=[(ORDERS, "amt", "amount")]),
    )

Tags, terms and owners are URNs or bare names; a bare owner is a team.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from guards.core.urns import dataset_key, field_urn

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
SHOWCASE = SHARED_DATA / "showcase-ecommerce"
needs_shared = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="../shared/data is absent")

Proposals = list[dict[str, Any]]

STAMP = {"time": 0, "actor": "urn:li:corpuser:datahub"}
_LOGICAL_TYPES = {
    "NumberType": ("INT", "BIGINT", "SMALLINT", "NUM", "DECIMAL", "FLOAT", "DOUBLE", "REAL"),
    "BooleanType": ("BOOL",),
    "TimeType": ("TIME", "DATETIME"),
    "DateType": ("DATE",),
    "ArrayType": ("ARRAY",),
    "RecordType": ("STRUCT", "JSON"),
}


def write_catalog(path: Path, *parts: Proposals) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([each for part in parts for each in part]), encoding="utf-8")
    return path


def aspect(
    urn: str, name: str, value: Any, *, change: str = "UPSERT", observed: int = 0
) -> Proposals:
    """Return one raw proposal. `observed` is its `lastObserved`, in milliseconds."""
    proposal = {
        "entityType": urn.split(":")[2],
        "entityUrn": urn,
        "changeType": change,
        "aspectName": name,
        "aspect": {"json": value},
    }
    return [proposal | {"systemMetadata": {"lastObserved": observed}} if observed else proposal]


def common(
    urn: str,
    *,
    tags: Sequence[str] = (),
    terms: Sequence[str] = (),
    owners: Sequence[str] = (),
    deprecated: str | None = None,
    removed: bool = False,
) -> Proposals:
    """Return what any asset can have. The asset builders pass their other keywords here."""
    made = aspect(urn, "status", {"removed": removed})
    if tags:
        made += aspect(urn, "globalTags", tag_list(tags))
    if terms:
        entries = [{"urn": _urn("glossaryTerm", term)} for term in terms]
        made += aspect(urn, "glossaryTerms", {"terms": entries, "auditStamp": STAMP})
    if owners:
        entries = [{"owner": _urn("corpGroup", each), "type": "TECHNICAL_OWNER"} for each in owners]
        made += aspect(urn, "ownership", {"owners": entries})
    if deprecated is not None:
        notice = {"deprecated": True, "note": deprecated, "actor": STAMP["actor"]}
        made += aspect(urn, "deprecation", notice)
    return made


def dataset(
    urn: str,
    columns: Mapping[str, str] | None = None,
    *,
    upstreams: Sequence[str] = (),
    edges: Sequence[tuple[str, str, str]] = (),
    sql: str = "",
    template: str = "",
    siblings: Sequence[str] = (),
    description: str = "",
    properties: Mapping[str, str] | None = None,
    column_tags: Mapping[str, Sequence[str]] | None = None,
    column_descriptions: Mapping[str, str] | None = None,
    primary_key: Sequence[str] = (),
    foreign_keys: Sequence[tuple[Sequence[str], str, Sequence[str]]] = (),
    observed: int = 0,
    **rest: Any,
) -> Proposals:
    """Return a dataset, with no schema if `columns` is None.

    A column's type may end in `NOT NULL`. An edge is (source, its column, this one's column), and
    its source is an upstream too. A foreign key is (columns, parent, the parent's columns).
    `template` is the dbt source that `sql` was compiled from.
    """
    key = dataset_key(urn)
    about = {"name": key.name.rpartition(".")[2], "customProperties": dict(properties or {})}
    if description:
        about["description"] = description
    made = aspect(urn, "datasetProperties", about) + common(urn, **rest)
    if columns is not None:
        fields = [_field(name, kind, name in primary_key) for name, kind in columns.items()]
        for field in fields:
            if tags := (column_tags or {}).get(field["fieldPath"]):
                field["globalTags"] = tag_list(tags)
            if text := (column_descriptions or {}).get(field["fieldPath"]):
                field["description"] = text
        schema = {
            "schemaName": key.name,
            "platform": f"urn:li:dataPlatform:{key.platform}",
            "version": 0,
            "hash": "",
            "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
            "fields": fields,
            "primaryKeys": list(primary_key),
            "foreignKeys": [_foreign_key(urn, *each) for each in foreign_keys],
        }
        made += aspect(urn, "schemaMetadata", schema, observed=observed)
    if sources := list(dict.fromkeys([*upstreams, *(edge[0] for edge in edges)])):
        lineage = {
            "upstreams": [{"dataset": source, "type": "TRANSFORMED"} for source in sources],
            "fineGrainedLineages": [_edge(source, old, urn, new) for source, old, new in edges],
        }
        made += aspect(urn, "upstreamLineage", lineage)
    if sql or template:
        view = {"materialized": False, "viewLanguage": "SQL", "viewLogic": template or sql}
        compiled = {"formattedViewLogic": sql} if sql and template else {}
        made += aspect(urn, "viewProperties", view | compiled)
    if siblings:
        twins = {"siblings": list(siblings), "primary": key.platform == "dbt"}
        made += aspect(urn, "siblings", twins)
    return made


def job(
    urn: str,
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    edges: Sequence[tuple[str, str, str, str]] = (),
    **rest: Any,
) -> Proposals:
    """Return a job. An edge is (source, its column, target, its column)."""
    lineage = {
        "inputDatasets": list(dict.fromkeys([*inputs, *(edge[0] for edge in edges)])),
        "outputDatasets": list(dict.fromkeys([*outputs, *(edge[2] for edge in edges)])),
        "fineGrainedLineages": [_edge(*edge) for edge in edges],
    }
    info = {"name": _last_part(urn), "type": {"string": "COMMAND"}}
    made = aspect(urn, "dataJobInfo", info) + aspect(urn, "dataJobInputOutput", lineage)
    return made + common(urn, **rest)


def chart(
    urn: str, *, inputs: Sequence[str] = (), fields: Sequence[tuple[str, str]] = (), **rest: Any
) -> Proposals:
    """Return a chart. A field is (dataset, column)."""
    sources = dict.fromkeys([*inputs, *(source for source, _ in fields)])
    info = _titled(urn) | {"inputs": [{"string": source} for source in sources]}
    made = aspect(urn, "chartInfo", info) + common(urn, **rest)
    if fields:
        entries = [
            {"schemaFieldUrn": field_urn(source, name), "schemaField": _field(name, "TEXT", False)}
            for source, name in fields
        ]
        made += aspect(urn, "inputFields", {"fields": entries})
    return made


def dashboard(
    urn: str, *, charts: Sequence[str] = (), datasets: Sequence[str] = (), **rest: Any
) -> Proposals:
    info = _titled(urn) | {"charts": list(charts), "datasets": list(datasets)}
    return aspect(urn, "dashboardInfo", info) + common(urn, **rest)


def query(urn: str, sql: str, subjects: Sequence[str], *, name: str = "") -> Proposals:
    """Return an observed query. Subjects are dataset or column URNs."""
    about = {
        "statement": {"value": sql, "language": "SQL"},
        "source": "SYSTEM",
        "created": STAMP,
        "lastModified": STAMP,
    }
    entries = [{"entity": subject} for subject in subjects]
    made = aspect(urn, "queryProperties", about | ({"name": name} if name else {}))
    return made + aspect(urn, "querySubjects", {"subjects": entries})


def assertion(
    urn: str,
    target: str,
    column: str = "",
    *,
    operator: str = "NOT_NULL",
    aggregation: str = "IDENTITY",
    parameters: Mapping[str, str] | None = None,
    results: Sequence[str] = (),
) -> Proposals:
    """Return a check. `results` are its runs, oldest first: `SUCCESS`, `FAILURE`, `ERROR`."""
    check = {
        "dataset": target,
        "scope": "DATASET_COLUMN" if column else "DATASET_ROWS",
        "fields": [field_urn(target, column)] if column else [],
        "operator": operator,
        "aggregation": aggregation,
        "parameters": {k: {"value": v, "type": "UNKNOWN"} for k, v in (parameters or {}).items()},
        "nativeType": _last_part(urn),
    }
    made = aspect(urn, "assertionInfo", {"type": "DATASET", "datasetAssertion": check})
    for number, result in enumerate(results, 1):
        run = {"timestampMillis": number * 1000, "runId": f"run-{number}", "status": "COMPLETE"}
        run |= {"assertionUrn": urn, "asserteeUrn": target, "result": {"type": result}}
        made += aspect(urn, "assertionRunEvent", run)
    return made


def incident(
    urn: str, target: str, *, title: str = "Bad rows", state: str = "ACTIVE", created: int = 0
) -> Proposals:
    info = {
        "type": "OPERATIONAL",
        "title": title,
        "entities": [target],
        "status": {"state": state, "lastUpdated": STAMP},
        "created": STAMP | {"time": created},
    }
    return aspect(urn, "incidentInfo", info)


def tag(name: str) -> Proposals:
    """Define a tag, which DataHub requires before `add_tags` will apply it."""
    return aspect(_urn("tag", name), "tagProperties", {"name": _last_part(name)})


def tag_list(tags: Iterable[str]) -> dict[str, Any]:
    """Return a `globalTags` value, for the places that `dataset` does not fill."""
    return {"tags": [{"tag": _urn("tag", each)} for each in tags]}


def _urn(kind: str, name: str) -> str:
    return name if name.startswith("urn:li:") else f"urn:li:{kind}:{name}"


def _last_part(urn: str) -> str:
    return urn.rpartition(",")[2].rpartition(":")[2].rstrip(")")


def _titled(urn: str) -> dict[str, Any]:
    stamps = {"created": STAMP, "lastModified": STAMP}
    return {"title": _last_part(urn), "description": "", "lastModified": stamps}


def _field(name: str, declared: str, is_key: bool) -> dict[str, Any]:
    native = declared.removesuffix(" NOT NULL")
    kinds = (kind for kind, starts in _LOGICAL_TYPES.items() if native.upper().startswith(starts))
    return {
        "fieldPath": name,
        "nativeDataType": native,
        "type": {"type": {f"com.linkedin.schema.{next(kinds, 'StringType')}": {}}},
        "nullable": native == declared and not is_key,
        "isPartOfKey": is_key,
    }


def _foreign_key(
    urn: str, columns: Sequence[str], parent: str, parent_columns: Sequence[str]
) -> dict[str, Any]:
    return {
        "name": f"fk_{'_'.join(columns)}",
        "sourceFields": [field_urn(urn, name) for name in columns],
        "foreignDataset": parent,
        "foreignFields": [field_urn(parent, name) for name in parent_columns],
    }


def _edge(source: str, source_column: str, target: str, column: str) -> dict[str, Any]:
    return {
        "upstreamType": "FIELD_SET",
        "upstreams": [field_urn(source, source_column)],
        "downstreamType": "FIELD",
        "downstreams": [field_urn(target, column)],
    }
