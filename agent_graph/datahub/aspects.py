"""Which stored aspects hold each fact, and how to read references out of them."""

from collections.abc import Iterator, Mapping, Sequence
from sys import intern
from typing import Any, Final

from agent_graph.datahub.gms import Entity, aspect_of
from guards.core.field_paths import column_name
from guards.core.snapshot import ColumnEdge
from guards.core.urns import entity_type, split_field_urn

MAIN_ASPECT: Final = {
    "dataset": "datasetProperties",
    "chart": "chartInfo",
    "dashboard": "dashboardInfo",
    "dataJob": "dataJobInfo",
    "mlFeature": "mlFeatureProperties",
    "mlPrimaryKey": "mlPrimaryKeyProperties",
    "mlModel": "mlModelProperties",
    "mlModelGroup": "mlModelGroupProperties",
}
_EVERY_ASSET: Final = ("status", "ownership", "globalTags", "glossaryTerms", "domains")
_BY_KIND: Final = {
    # `datasetProfile` is never asked for: its sample values are production data.
    "dataset": (
        "editableDatasetProperties",
        "schemaMetadata",
        "editableSchemaMetadata",
        "siblings",
        "subTypes",
        "upstreamLineage",
        "viewProperties",
    ),
    "chart": ("inputFields", "chartQuery"),
    "dashboard": ("inputFields",),
    "dataJob": ("dataJobInputOutput", "dataTransformLogic"),
}
_DETAIL: Final = {
    "tag": ("tagProperties",),
    "glossaryTerm": ("glossaryTermInfo", "glossaryRelatedTerms"),
    "domain": ("domainProperties",),
    "corpuser": ("corpUserInfo", "corpUserEditableInfo"),
    "corpGroup": ("corpGroupInfo",),
    "schemaField": ("globalTags", "glossaryTerms", "deprecation"),
    "query": ("queryProperties", "querySubjects", "status"),
    "assertion": ("assertionInfo", "status"),
}
_INPUT_FIELDS: Final = {
    "upstreamLineage": ("upstreams",),
    "dataJobInputOutput": (
        "inputDatasets",
        "inputDatasetEdges",
        "inputDatajobs",
        "inputDatajobEdges",
    ),
    "chartInfo": ("inputs", "inputEdges"),
    "dashboardInfo": ("charts", "chartEdges", "datasets", "datasetEdges", "dashboards"),
    "mlFeatureProperties": ("sources",),
    "mlPrimaryKeyProperties": ("sources",),
    "mlModelProperties": ("mlFeatures", "trainingJobs"),
}


def asset_aspects(kind: str) -> Sequence[str]:
    key = "corpUserKey" if kind == "corpuser" else f"{kind}Key"
    main = [MAIN_ASPECT[kind]] if kind in MAIN_ASPECT else []
    return [key, *main, *_EVERY_ASSET, "deprecation", *_BY_KIND.get(kind, ())]


def outline_aspects(kind: str) -> Sequence[str]:
    """What names an asset and says whose it is. Columns, their lineage and SQL are far larger."""
    bulky = set(_BY_KIND.get(kind, ())) - {"editableDatasetProperties", "siblings", "subTypes"}
    return [name for name in asset_aspects(kind) if name not in bulky]


def detail_aspects(kind: str) -> Sequence[str]:
    """For the entities that assets point at: tags, terms, people, columns, queries, assertions."""
    return _DETAIL.get(kind, ("status",))


def items_of(value: Mapping[str, Any] | None, name: str) -> list[Any]:
    """A list that may be absent or null."""
    return (value or {}).get(name) or []


def is_removed(entity: Entity) -> bool:
    return bool(aspect_of(entity, "status").get("removed"))


def sibling_urns(entity: Entity) -> list[str]:
    return items_of(aspect_of(entity, "siblings"), "siblings")


def owner_urns(entity: Entity) -> list[str]:
    return [owner["owner"] for owner in items_of(aspect_of(entity, "ownership"), "owners")]


def label_urns(holder: Mapping[str, Any]) -> list[str]:
    """Read a schema field or an edited one, or the like-named aspects of an entity."""
    if "globalTags" not in holder and "glossaryTerms" not in holder:
        return []
    tags, terms = (holder.get(name) or {} for name in ("globalTags", "glossaryTerms"))
    return [
        *(tag["tag"] for tag in items_of(tags.get("value", tags), "tags")),
        *(term["urn"] for term in items_of(terms.get("value", terms), "terms")),
    ]


def schema_fields(entity: Entity) -> list[dict[str, Any]]:
    return items_of(aspect_of(entity, "schemaMetadata"), "fields")


def edited_fields(entity: Entity) -> list[dict[str, Any]]:
    return items_of(aspect_of(entity, "editableSchemaMetadata"), "editableSchemaFieldInfo")


def input_urns(entity: Entity) -> Iterator[str]:
    for aspect in entity.keys() & _INPUT_FIELDS.keys():
        for name in _INPUT_FIELDS[aspect]:
            yield from _references(aspect_of(entity, aspect), name)


def output_urns(entity: Entity) -> Iterator[str]:
    for name in ("outputDatasets", "outputDatasetEdges"):
        yield from _references(aspect_of(entity, "dataJobInputOutput"), name)


def lineage_query_urns(entity: Entity) -> set[str]:
    """The logged statements that write the dataset."""
    lineage = aspect_of(entity, "upstreamLineage")
    edges = (*items_of(lineage, "upstreams"), *items_of(lineage, "fineGrainedLineages"))
    return {edge["query"] for edge in edges if edge.get("query")}


def has_sql(entity: Entity) -> bool:
    written = entity.keys() & {"viewProperties", "dataTransformLogic"}
    return bool(written or lineage_query_urns(entity))


def named_urns(entity: Entity) -> Iterator[str]:
    """Its owners, domains, tags and terms, whose names are on entities of their own."""
    yield from owner_urns(entity)
    yield from items_of(aspect_of(entity, "domains"), "domains")
    for holder in (entity, *edited_fields(entity)):
        yield from label_urns(holder)


def subject_urns(query: Entity) -> set[str]:
    """The datasets that a statement is about, whole or by a column."""
    subjects = (each["entity"] for each in items_of(aspect_of(query, "querySubjects"), "subjects"))
    tables = ((split_field_urn(urn) or [urn])[0] for urn in subjects)
    return {urn for urn in tables if entity_type(urn) == "dataset"}


def sql_of(statement: Mapping[str, str] | None) -> str:
    is_sql = statement and (statement.get("language") or "SQL").upper() == "SQL"
    return statement["value"] if statement and is_sql else ""


def column_edges(urn: str, entity: Entity) -> Iterator[tuple[str, ColumnEdge]]:
    """Yield each stored edge with the asset that it lands on. A job stores its outputs' edges."""
    landed: set[tuple[str, str]] = set()
    for aspect in ("upstreamLineage", "dataJobInputOutput"):
        for mapping in items_of(aspect_of(entity, aspect), "fineGrainedLineages"):
            sources = _fields(items_of(mapping, "upstreams"), tables_too=True)
            landings = _fields(items_of(mapping, "downstreams"))
            landed.update(sources if landings else ())
            for owner, column in landings:
                # On a dataset the edge is its own, even if it spells the dataset another way.
                landing = urn if aspect == "upstreamLineage" else owner
                for table, name in sources:
                    yield landing, ColumnEdge(table, name, column)
            if aspect == "dataJobInputOutput" or not landings:
                yield from ((urn, ColumnEdge(*source)) for source in sources)
    read = [
        *(
            f.get("schemaFieldUrn") or ""
            for f in items_of(aspect_of(entity, "inputFields"), "fields")
        ),
        *items_of(aspect_of(entity, "dataJobInputOutput"), "inputDatasetFields"),
    ]
    for source, column in _fields(read):
        if entity_type(source) == "dataset":
            yield urn, ColumnEdge(source, column)
            # A job that maps its columns, and reads this one besides, may filter on it.
            for output in output_urns(entity) if landed and (source, column) not in landed else ():
                yield output, ColumnEdge(source, column)


def _fields(urns: Sequence[str], *, tables_too: bool = False) -> list[tuple[str, str]]:
    """A whole table stands for its column `*`. Names repeat, so each is kept in memory once."""
    found = []
    for urn in urns:
        if field := split_field_urn(urn):
            found.append((intern(field[0]), intern(column_name(field[1]))))
        elif tables_too and entity_type(urn) == "dataset":
            found.append((urn, "*"))
    return found


def _references(aspect: Mapping[str, Any], name: str) -> Iterator[str]:
    for item in items_of(aspect, name):
        if isinstance(item, str):
            yield item
        elif urn := item.get("destinationUrn") or item.get("dataset") or item.get("string"):
            yield urn
