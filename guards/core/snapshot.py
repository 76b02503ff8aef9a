"""What the catalog said, as frozen facts. Every job decides from a `Snapshot`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from guards.core.field_paths import matching_names


@dataclass(frozen=True, slots=True, order=True)
class Label:
    """A tag, glossary term or domain."""

    urn: str
    name: str
    description: str = ""
    inherits: tuple[str, ...] = ()
    """The names of the terms that this one is a kind of: an Email Address is PII."""


@dataclass(frozen=True, slots=True, order=True)
class Owner:
    urn: str
    name: str


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    """Without v2 type tokens; a nested field is `buyer.email`."""
    path: str = ""
    """The schema's own spelling, which is the one to write with."""
    native_type: str = ""
    logical_type: str = ""
    """DataHub's class in lower case: `string`, `number`, `date`, `time`, `record`, `array`…"""
    nullable: bool = True
    is_key: bool = False
    description: str = ""
    labels: tuple[Label, ...] = ()
    """Tags and terms from the schema, from human edits and from the column's own entity."""
    deprecated: bool = False


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True, slots=True, order=True)
class ColumnEdge:
    """`source_column` of the asset `source` feeds `column` of the asset that holds the edge."""

    source: str
    source_column: str
    column: str = ""
    """Empty for a job or a chart, which read columns and have none."""


@dataclass(frozen=True, slots=True, order=True)
class Sql:
    text: str
    template: str = ""
    """The dbt source that `text` was compiled from."""
    is_partial: bool = False
    """Other code writes the asset from the same inputs, so this can expose it but not clear it."""


@dataclass(frozen=True, slots=True, order=True)
class StoredText:
    """Text that defines an asset and is not its SQL: LookML, DAX, M, a macro, a chart's setting."""

    place: str
    """Where it stands, for a message: `its LookML`, `the macro cents (macros/cents.sql)`."""
    text: str


@dataclass(frozen=True, slots=True, order=True)
class Query:
    """A statement that was seen running against a dataset, or was saved on it."""

    urn: str
    name: str
    sql: str


@dataclass(frozen=True, slots=True)
class Assertion:
    urn: str
    name: str = ""
    """The tool's own name for the check, such as dbt's `not_null_orders_id`."""
    columns: tuple[str, ...] = ()
    operator: str = ""
    """DataHub's standard operator: `NOT_NULL`, `IN`, `BETWEEN`, `EQUAL_TO`…"""
    aggregation: str = ""
    """DataHub's aggregation or metric: `IDENTITY`, `UNIQUE_PROPOTION`, `NULL_COUNT`…"""
    parameters: Mapping[str, str] = field(default_factory=dict)
    """`value`, `minValue` and `maxValue`, with the tool's own parameters."""
    logic: str = ""
    result: str = ""
    """The latest of `SUCCESS`, `FAILURE`, `ERROR` and `INIT`; empty if it never ran."""
    result_at: datetime | None = None


@dataclass(frozen=True, slots=True, order=True)
class Incident:
    urn: str
    title: str


_KIND_WORDS = {"dataJob": "job", "mlFeature": "ML feature", "mlModel": "ML model"}

Presence = Literal["live", "removed", "missing", "unread"]
"""`removed` is soft-deleted, `missing` is a URN with nothing stored, `unread` is a failed read."""


@dataclass(frozen=True, slots=True)
class Asset:
    urn: str
    kind: str = "dataset"
    name: str = ""
    platform: str = ""
    presence: Presence = "live"
    description: str = ""
    subtypes: tuple[str, ...] = ()
    url: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)
    deprecation: str | None = None
    """The note, which may be empty; None when the asset is not deprecated."""
    labels: tuple[Label, ...] = ()
    owners: tuple[Owner, ...] = ()
    domains: tuple[Label, ...] = ()
    siblings: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    inputs: tuple[str, ...] = ()
    """The assets one hop upstream, the sources of `edges` among them."""
    edges: tuple[ColumnEdge, ...] = ()
    sql: tuple[Sql, ...] = ()
    """The statements that write the asset."""
    texts: tuple[StoredText, ...] = ()
    queries: tuple[Query, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    incidents: tuple[Incident, ...] = ()
    """Open ones only."""

    @property
    def title(self) -> str:
        """`snowflake ORDERS`, `looker chart Revenue`: enough to tell it from its namesakes."""
        is_plain = self.kind == "dataset" or self.platform == "dbt"  # dbt's names say their kind.
        kind = "" if is_plain else f"{_KIND_WORDS.get(self.kind, self.kind)} "
        return f"{self.platform} {kind}{self.name or self.urn}".lstrip()

    def column(self, name: str) -> Column | None:
        """Match exactly, then case-folded if that is unambiguous."""
        by_name = {column.name: column for column in self.columns}
        found = matching_names(name, by_name)
        return by_name[found[0]] if len(found) == 1 else None


@dataclass(frozen=True, slots=True, order=True)
class Gap:
    """Something that could not be established."""

    subject: str
    message: str


@dataclass(frozen=True, slots=True)
class Receipt:
    asked: str
    digest: str
    complete: bool


ReadKind = Literal["assets", "health", "usage", "downstream", "unlinked", "upstream", "neighbours"]


@dataclass(frozen=True, slots=True)
class Read:
    """One thing that a job asked to be read. Asking the same again shows whether it moved."""

    what: ReadKind
    urns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Snapshot:
    assets: Mapping[str, Asset]
    gaps: tuple[Gap, ...] = ()
    receipts: tuple[Receipt, ...] = ()
    reads: tuple[Read, ...] = ()
    ingested_at: Mapping[str, datetime] = field(default_factory=dict)
    """When ingestion last confirmed each schema. Apart from the assets, since it moves daily."""

    @property
    def unread(self) -> str | None:
        """Say what a failed or cut-short read left out, if one did."""
        if all(receipt.complete for receipt in self.receipts):
            return None
        return "some evidence could not be read" + "".join(f" ({g.message})" for g in self.gaps[:1])

    def with_siblings(self, urn: str) -> tuple[Asset, ...]:
        """Return the asset, then the siblings that are live."""
        asset = self.assets[urn]
        siblings = (self.assets.get(sibling) for sibling in asset.siblings)
        return (asset, *(other for other in siblings if other and other.presence == "live"))

    def owners(self, urn: str) -> tuple[Owner, ...]:
        return tuple(sorted({owner for asset in self.with_siblings(urn) for owner in asset.owners}))

    def column_labels(self, urn: str, name: str) -> tuple[Label, ...]:
        columns = (asset.column(name) for asset in self.with_siblings(urn))
        return tuple(sorted({label for column in columns if column for label in column.labels}))
