"""Build snapshots in memory, for testing guards without a catalog."""

from datetime import UTC, datetime

from guards.core.snapshot import Asset, Column, ColumnEdge, Snapshot, Sql
from guards.core.urns import dataset_urn, entity_type, name_of, platform_of

NOW = datetime(2030, 1, 15, 12, tzinfo=UTC)


def urn(name, platform="snowflake"):
    return dataset_urn(platform, f"shop.{name}")


def asset(its_urn, columns="", *, inputs=(), edges=(), sql="", **rest):
    """`columns` are names with spaces between. An edge is (source, its column[, this one's])."""
    made = (
        [Column(name, name, "INT") for name in columns.split()]
        if isinstance(columns, str)
        else columns
    )
    is_job_output = any(entity_type(source) == "dataJob" for source in inputs)
    sources = () if is_job_output else (edge[0] for edge in edges)
    return Asset(
        urn=its_urn,
        kind=entity_type(its_urn),
        name=name_of(its_urn).removeprefix("shop."),
        platform=platform_of(its_urn),
        columns=tuple(made),
        inputs=tuple(dict.fromkeys([*inputs, *sources])),
        edges=tuple(ColumnEdge(*edge) for edge in edges),
        sql=(Sql(sql),) if sql else (),
        **rest,
    )


def snapshot(*assets, **rest):
    return Snapshot({each.urn: each for each in assets}, **rest)
