"""A project's readers as catalog facts, so that a manifest, files and a diff are judged alike."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Final

from pydantic import TypeAdapter

from guards.core.snapshot import Assertion, Asset, ColumnEdge, Snapshot, StoredText
from guards.dbt.project import DbtReader, DbtTest, Model

DBT_ID: Final = "dbt_unique_id"
FROM_MANIFEST: Final = "from_dbt_manifest"
"""A property of a model, and of its table, that no DataHub stands behind."""
_READERS: Final = "dbt_readers"
"""The property of a table that lists the settings, hooks and tests that name its columns."""
_TEXT: Final = "dbt_text:"
READER_PROPERTIES: Final = (_READERS, _TEXT)
_READER_LIST: Final = TypeAdapter(list[DbtReader])


def reader_urn(id: str) -> str:
    """A chart lists the columns that it reads, and a dashboard is built on charts."""
    kind = "chart" if id.startswith(("semantic_model.", "metric.")) else "dashboard"
    return f"urn:li:{kind}:(dbt,{id})"


def is_dbt_reader(urn: str) -> bool:
    return urn.startswith(("urn:li:chart:(dbt,", "urn:li:dashboard:(dbt,"))


def properties_of(model: Model) -> dict[str, str]:
    properties = {f"{_TEXT}{macro.place}": macro.text for macro in model.macros}
    if named := [reader for reader in model.readers if not reader.id]:
        properties[_READERS] = _READER_LIST.dump_json(named, exclude_defaults=True).decode()
    return properties


def assertion_of(test: DbtTest) -> Assertion:
    """Return the test as DataHub's dbt source records it."""
    column = test.column.strip('"`')
    arguments = {**test.arguments, **({"column_name": column} if column else {})}
    standard = {
        "not_null": ("NOT_NULL", "IDENTITY", ""),
        "unique": ("EQUAL_TO", "UNIQUE_PROPOTION", "1.0"),
        "accepted_values": ("IN", "IDENTITY", json.dumps(arguments.get("values"), default=str)),
    }
    operator, aggregation, value = standard.get(test.name, ("_NATIVE_", "_NATIVE_", ""))
    return Assertion(
        urn=f"urn:li:assertion:{test.id}",
        name=test.name,
        columns=(column,) if column else (),
        operator=operator,
        aggregation=aggregation,
        parameters={k: str(v) for k, v in arguments.items()} | ({"value": value} if value else {}),
        logic=test.sql,
    )


def texts_in(properties: Mapping[str, str]) -> tuple[StoredText, ...]:
    held = (pair for pair in sorted(properties.items()) if pair[0].startswith(_TEXT))
    return tuple(StoredText(key.removeprefix(_TEXT), text) for key, text in held)


def readers_of(table: Asset) -> list[DbtReader]:
    return _READER_LIST.validate_json(table.properties.get(_READERS, "[]"))


def reader_assets(models: Mapping[str, Model], changed: Collection[str] = ()) -> dict[str, Asset]:
    """`models` are by URN. A name ends with the line that has a `changed` column, if one does."""
    assets: dict[str, Asset] = {}
    for table, reader in _asset_readers(models):
        urn = reader_urn(reader.id)
        column = next((name for name in (*changed, *reader.columns) if name in reader.columns), "")
        name = f"{reader.name} ({reader.place(column)})"
        asset = assets.get(urn) or Asset(urn, urn.split(":")[2], name, "dbt")
        inputs = {*asset.inputs, *map(reader_urn, reader.through)}
        if reader.columns or not reader.through:
            inputs.add(table)
        edges = {*asset.edges, *(ColumnEdge(table, name) for name in reader.columns)}
        assets[urn] = replace(asset, inputs=tuple(sorted(inputs)), edges=tuple(sorted(edges)))
    return assets


def with_readers(
    snapshot: Snapshot, models: Mapping[str, Model], changed: Collection[str] = ()
) -> Snapshot:
    """The project speaks for its own readers, whichever commit the catalog last saw."""
    assets = dict(snapshot.assets)
    packages = {model.id.split(".")[1] for model in models.values()}
    tables = {
        each for urn in models.keys() & assets.keys() for each in (urn, *assets[urn].siblings)
    }
    for urn, asset in snapshot.assets.items():
        if asset.kind != "dataset" and _package_in(urn) in packages:
            inputs = tuple(each for each in asset.inputs if each not in tables)
            edges = tuple(edge for edge in asset.edges if edge.source not in tables)
            assets[urn] = replace(asset, inputs=inputs, edges=edges)
    for urn, reader in reader_assets(models, changed).items():
        known = assets[urn] if urn in assets and assets[urn].presence == "live" else reader
        inputs = tuple(sorted({*known.inputs, *reader.inputs}))
        edges = tuple(sorted({*known.edges, *reader.edges}))
        assets[urn] = replace(known, name=reader.name, inputs=inputs, edges=edges)
    for urn in models.keys() & assets.keys():
        for member in snapshot.with_siblings(urn):
            kept = {
                k: v for k, v in member.properties.items() if not k.startswith(READER_PROPERTIES)
            }
            texts = tuple(
                text for text in member.texts if _TEXT + text.place not in member.properties
            )
            if member.urn == urn:
                kept, texts = kept | properties_of(models[urn]), (*texts, *models[urn].macros)
            assets[member.urn] = replace(member, properties=kept, texts=texts)
    return replace(snapshot, assets=assets)


def _package_in(urn: str) -> str:
    """`urn:li:chart:(dbt,metric.shop.revenue)` is of the package `shop`."""
    return urn.partition(":(dbt,")[2].partition(".")[2].partition(".")[0]


def _asset_readers(models: Mapping[str, Model]) -> Iterator[tuple[str, DbtReader]]:
    return ((urn, r) for urn, model in sorted(models.items()) for r in model.readers if r.id)
