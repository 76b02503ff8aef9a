"""Runs the data diff: in the user's PostgreSQL if there is a connection, or else in DuckDB."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from sqlglot import exp

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.pull_request import Checkout
from agent_graph.adapters.warehouse import stored_names
from agent_graph.config.settings import Settings
from agent_graph.executors.duckdb_executor import DuckDbExecutor, open_duckdb
from guards.builders.fixtures import duckdb_type
from guards.core.errors import InputError
from guards.core.urns import dataset_urn
from guards.dbt.project import Model
from guards.jobs.check.data.counts import DataDiff
from guards.jobs.check.data.measure import NotBuiltError, Side, count_differences
from guards.jobs.check.data.scratch import ScratchSides
from guards.jobs.check.data.warehouse import WarehouseSides
from guards.jobs.check.diff import Comparison, find_changes
from guards.jobs.check.matching import Match
from guards.probes import QueryError
from guards.probes.sandbox import identifier, literal
from guards.sql.dialects import dialect_of
from guards.sql.translation import type_in

_SCRATCH_SECONDS: Final = 600
_MOST_SEED_ROWS: Final = 20_000
_MOST_SEED_BYTES: Final = 256 * 2**20


def diff_data(
    checkout: Checkout,
    comparison: Comparison,
    matches: Mapping[str, Match],
    platform: str,
    settings: Settings,
) -> DataDiff:
    diff, address = find_changes(comparison), settings.warehouse_url
    with TemporaryDirectory() as name, open_duckdb(_SCRATCH_SECONDS, Path(name)) as scratch:
        seeds = _Seeds(checkout, comparison, Path(name), scratch, platform)
        if address is None or comparison.dialect != "postgres":
            sides = ScratchSides(scratch, comparison, platform, seeds.query)
            models = tuple(count_differences(sides, comparison, diff))
            rows = "made-up rows" if sides.has_made_up_rows else "the project's seeds"
            note = "The project is not on PostgreSQL, so the connection was not used."
            return DataDiff(f"{rows} in DuckDB", False, models, note if address else "")
        # Most runs have no connection, and should not wait for this import.
        from agent_graph.executors.warehouse import open_warehouse

        with open_warehouse(address.get_secret_value(), settings.timeout) as warehouse:
            urns = {id: urn for id, m in comparison.base.items() if (urn := _urn(m, matches))}
            names = stored_names(warehouse, list(urns.values()))
            tables = {id: names[urn] for id, urn in urns.items() if urn in names}
            real = WarehouseSides(warehouse, comparison, tables, seeds.values)
            models = tuple(count_differences(real, comparison, diff))
        return DataDiff(f"real rows in {warehouse.engine}", True, models)


def _urn(model: Model, matches: Mapping[str, Match]) -> str:
    members = matches.get(model.id, Match()).members
    known = (each.urn for each in members if dialect_of(each.platform) == "postgres")
    # A source states its schema, and a model's is that of some profile.
    stated = dataset_urn("postgres", f"{model.schema}.{model.table}")
    return next(known, stated if model.kind == "source" else "")


@dataclass(frozen=True)
class _Seeds:
    checkout: Checkout
    comparison: Comparison
    folder: Path
    scratch: DuckDbExecutor
    platform: str

    def query(self, seed: Model, side: Side) -> str:
        path = self.folder / f"{len(list(self.folder.iterdir()))}.csv"
        path.write_text(self._text(seed, side), encoding="utf-8")
        rows = (
            f"read_csv({literal(str(path))}, header = true, sample_size = -1, null_padding = true"
        )
        stated = {n: t for n, t in seed.types.items() if n in seed.columns and "{" not in t}
        types = (
            f"{literal(n)}: {literal(duckdb_type(t, self.platform))}" for n, t in stated.items()
        )
        return f"FROM {rows}, types = {{{', '.join(types)}}})" if stated else f"FROM {rows})"

    def values(self, seed: Model, side: Side) -> str:
        """Return the seed as a query for PostgreSQL, to which nothing may be written."""
        rows = f"({self.query(seed, side)})"
        try:
            columns = self.scratch.describe(rows)
            found = self.scratch.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {rows}")
        except QueryError as error:
            raise NotBuiltError(seed, f"its file cannot be read: {error}") from None
        if not 0 < len(found) <= _MOST_SEED_ROWS:
            raise NotBuiltError(seed, f"a query can hold a seed of 1 to {_MOST_SEED_ROWS:,} rows")
        kinds = {identifier(each.name.lower()): type_in(each.type, "postgres") for each in columns}
        cells = (f"CAST(column{n} AS {kinds[name]}) AS {name}" for n, name in enumerate(kinds, 1))
        listing = ", ".join(exp.convert(row).sql("postgres") for row in found)
        return f"SELECT {', '.join(cells)} FROM (VALUES {listing}) AS seed"

    def _text(self, seed: Model, side: Side) -> str:
        texts = self.checkout.after if side == "head" else self.checkout.before
        if seed.path in texts:
            return texts[seed.path]
        # Two manifests hold no rows, and the folder has only the head's.
        path = (self.checkout.folder / seed.path).resolve()
        is_current = self.comparison.head.get(seed.id, seed).template == seed.template
        try:
            if is_current and path.is_relative_to(self.checkout.folder):
                return read_text(path, _MOST_SEED_BYTES)
        except InputError as error:
            raise NotBuiltError(seed, str(error)) from None
        raise NotBuiltError(seed, "a manifest does not hold a seed's rows: compare with --base")
