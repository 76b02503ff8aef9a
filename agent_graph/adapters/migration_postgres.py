"""Rehearses a package's scripts on the real thing: a copy of the user's schema."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from agent_graph.adapters.dependents import read_dependents
from agent_graph.adapters.fixture_files import write_fixtures
from agent_graph.adapters.warehouse import STORED_TABLES, read_structure
from agent_graph.config.settings import Settings
from agent_graph.executors.scratch_postgres import ScratchPostgres, open_scratch
from guards.builders.fixtures import Specification, specify
from guards.builders.fixtures.settings import FixtureSettings
from guards.builders.migration import PackageDraft
from guards.core.errors import InputError
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.structure import StoredTable
from guards.core.urns import dataset_urn
from guards.core.verdict import Check
from guards.jobs.change.proof.postgres.checks import not_rehearsed, rehearse
from guards.jobs.change.proof.postgres.rehearsal import Rehearsal, StoppedError
from guards.probes import QueryError
from guards.probes.sandbox import literal

_OWN_ROWS: Final = 40
_OTHER_ROWS: Final = 12  # So that some of the table's own rows have no child.
_TABLES_BEHIND: Final = """
WITH RECURSIVE reached (oid) AS (
  SELECT unnest(ARRAY[{relations}]::regclass[])::oid
  UNION SELECT d.refobjid FROM reached JOIN pg_rewrite r ON r.ev_class = reached.oid
  JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, 'pg_class'::regclass)
)
SELECT DISTINCT n.nspname || '.' || c.relname FROM reached
JOIN pg_class c ON c.oid = coalesce(pg_partition_root(reached.oid), reached.oid)
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p') ORDER BY 1
"""


def rehearse_in_postgres(
    drafts: Sequence[PackageDraft], files: Sequence[Mapping[str, str]], settings: Settings
) -> list[list[Check]]:
    """Return each draft's checks. Each is made on what the ones before it leave."""
    assert settings.warehouse_url is not None
    server = settings.scratch_url.get_secret_value() if settings.scratch_url else None
    found: list[list[Check]] = []
    reason = "an earlier change of the set could not be made"
    try:
        with (
            TemporaryDirectory() as folder,
            open_scratch(settings.warehouse_url.get_secret_value(), server) as scratch,
        ):
            _require_whole_copy(scratch, drafts)
            _load_rows(scratch, drafts, Path(folder))
            for draft, own in zip(drafts, files, strict=True):
                rehearsal = Rehearsal(scratch, partial(_run, scratch, Path(folder)), draft, own)
                found.append(rehearse(rehearsal))
                if draft is drafts[-1] or any(check.state != "pass" for check in found[-1]):
                    break
                rehearsal.finish()
    except QueryError as error:
        reason = settings.redact(str(error))
    except StoppedError:
        pass
    return found + [not_rehearsed(draft, reason) for draft in drafts[len(found) :]]


def _run(scratch: ScratchPostgres, folder: Path, script: str) -> None:
    (folder / "script.sql").write_text(script, encoding="utf-8")
    scratch.run_script(Path("script.sql"), folder)


def _require_whole_copy(scratch: ScratchPostgres, drafts: Sequence[PackageDraft]) -> None:
    for live in filter(None, (draft.migration.change.live for draft in drafts)):
        urn = _urn(f"{live.schema}.{live.name}")
        scratch.execute("BEGIN")
        copy = read_dependents(scratch, [urn]).get(urn) or {"dependents": []}
        scratch.execute("ROLLBACK")
        copied = {each["identity"] for each in copy["dependents"]}
        lacking = [d.title for d in live.dependents if d.identity not in copied]
        if lacking := [title for title in lacking if "publication" not in title]:
            raise QueryError(
                f"{lacking[0]} could not be copied: install the same extensions, or name a server "
                "that has them in WARRANT_SCRATCH_URL",
                "unsupported",
            )


def _load_rows(scratch: ScratchPostgres, drafts: Sequence[PackageDraft], folder: Path) -> None:
    problem = "no rows could be generated"
    for number, specification in enumerate(_specifications(scratch, drafts)):
        if specification.refusals:
            problem = f"no rows could be generated: {specification.refusals[0].message}"
            continue
        place = folder / str(number)
        place.mkdir()
        write_fixtures(specification, place)
        try:
            return scratch.run_script(Path("load/postgres.sql"), place)
        except QueryError as error:
            problem = f"the generated rows do not load: {error}"
    raise QueryError(problem, "unsupported")


def _specifications(
    scratch: ScratchPostgres, drafts: Sequence[PackageDraft]
) -> Iterator[Specification]:
    """Yield the most telling rows first, and then those that ask less of the generator."""
    lives = [draft.migration.change.live for draft in drafts]
    own = sorted({f"{live.schema}.{live.name}" for live in lives if live})
    users = {
        each.table
        for draft in drafts
        if (live := draft.migration.change.live) and (column := draft.migration.change.live_column)
        for each in live.using(column.name)
        if each.table
    }
    listing = ", ".join(map(literal, sorted(users)))
    around = [name for (name,) in scratch.execute(_TABLES_BEHIND.format(relations=listing))]
    uneven = FixtureSettings(tables={_urn(name): {"rows": _OWN_ROWS} for name in own})
    for names, settings, rows in ((own + around, uneven, _OTHER_ROWS), (own, None, _OWN_ROWS)):
        stored = _with_parents(scratch, names)
        assets = {u: Asset(u, platform="postgres", columns=(Column("id"),)) for u in stored}
        narrowed = _narrowed(stored, drafts)
        for tables in [narrowed, stored] if narrowed != stored else [stored]:
            try:
                yield specify(
                    Snapshot(assets), list(stored), rows=rows, settings=settings, stored=tables
                )
            except InputError as error:
                raise QueryError(f"no rows could be generated: {error}", "unsupported") from None


def _with_parents(scratch: ScratchPostgres, names: Sequence[str]) -> dict[str, StoredTable]:
    stored: dict[str, StoredTable] = {}
    wanted, asked = set(map(_urn, names)), set[str]()
    scratch.execute("BEGIN")
    while fresh := sorted(wanted - asked):
        asked.update(fresh)
        stored |= STORED_TABLES.validate_python(read_structure(scratch, fresh))
        wanted |= {_urn(".".join(key.parent)) for t in stored.values() for key in t.references}
    scratch.execute("ROLLBACK")
    return stored


def _narrowed(
    stored: Mapping[str, StoredTable], drafts: Sequence[PackageDraft]
) -> dict[str, StoredTable]:
    """Where the real values had to be counted, the generated ones are of the new type."""
    tables = dict(stored)
    for change in (draft.migration.change for draft in drafts):
        live, column = change.live, change.live_column
        is_to_text = change.to.lower() in ("text", "varchar", "character varying")
        if live and column and change.operation == "retype" and change.count and not is_to_text:
            urn = _urn(f"{live.schema}.{live.name}")
            columns = (
                replace(each, type=change.to.lower()) if each.name == column.name else each
                for each in tables[urn].columns
            )
            tables[urn] = replace(tables[urn], columns=tuple(columns))
    return tables


def _urn(name: str) -> str:
    return dataset_urn("postgres", name)
