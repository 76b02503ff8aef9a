"""Give me test data for these tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Final, Literal

from pydantic import TypeAdapter

from agent_graph.adapters.fixture_dbt import build_with_dbt
from agent_graph.adapters.fixture_files import check_rebuild, check_rows, write_fixtures
from agent_graph.adapters.fixture_postgres import load_in_postgres
from agent_graph.adapters.inputs import parse_toml, respelt, validated
from agent_graph.adapters.warehouse import STORED_TABLES
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.fixture_evidence import (
    Warehouse,
    read_consumers,
    read_parents,
    with_consumers,
)
from agent_graph.jobs.job import Job
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.builders.fixtures import Specification, specify
from guards.builders.fixtures.settings import FixtureSettings
from guards.core.canonical import digest, plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact, Package
from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.snapshot import Asset
from guards.core.verdict import Check
from guards.dbt.files import PROJECT_FILE
from guards.jobs.fixtures.judge import (
    LABELS,
    judge_fixtures,
    manifest_details,
    unenforced_checks,
)
from guards.jobs.fixtures.proof.engines import unproved_checks
from guards.jobs.fixtures.proposal import propose_fixtures
from guards.records.writeback.plan import Proposal

_ASSETS: Final = TypeAdapter(dict[str, Asset])


class FixturesStep(Step):
    job: str = "fixtures"
    rows: int | None = None
    """For each table."""
    seed: int | None = None
    expand: Literal["upstream", "downstream", "both"] | None = None
    """Also cover the tables that lineage leads to in this direction."""


class FixturesJob(Job[FixturesStep]):
    step = FixturesStep
    labels = LABELS
    builds_unasked = True
    proof_decides = True
    needs_every_read = True

    def ground(
        self, step: FixturesStep, request: Request, names: Names, context: Context
    ) -> FixturesStep:
        if request.most_rows and (step.rows or 0) > request.most_rows:
            raise InputError(
                f"the server builds up to {request.most_rows:,} rows a table: ask for fewer, or "
                "use `warrant fixtures` on your own machine"
            )
        if not step.datasets:
            raise InputError("fixtures are made for tables: name one")
        return super().ground(step, request, names, context)

    def observe(
        self, step: FixturesStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        settings = _read_settings(request, context)
        reader = Reader(context.gms)
        requested = reader.read(step.datasets)
        related: dict[str, str] = {}
        if step.expand in ("upstream", "both"):
            related |= dict.fromkeys(sorted(reader.read_upstream(step.datasets)), "upstream")
        if step.expand in ("downstream", "both"):
            related |= dict.fromkeys(sorted(reader.read_downstream(step.datasets)), "downstream")
        related = {
            urn: reason
            for urn, reason in related.items()
            if urn not in requested and reader.assets[urn].columns
        }
        warehouse = Warehouse(context)
        consumers = read_consumers(context, step.datasets)
        gaps = read_parents(
            reader, context, [*step.datasets, *related], settings, warehouse, consumers
        )
        snapshot = reader.snapshot()
        if consumers.unread:
            gaps += consumers.gaps
        snapshot = replace(snapshot, gaps=tuple(sorted({*snapshot.gaps, *gaps})))
        facts = {"settings": settings.model_dump(mode="json", exclude_none=True)}
        return Evidence(
            snapshot,
            facts
            | {
                "related": related,
                "warehouse": warehouse.tables,
                "consumers": _ASSETS.dump_python(
                    dict(consumers.assets), mode="json", exclude_defaults=True
                ),
                "project_dir": _project_dir(request, context),
            },
        )

    def judge(self, case: Case) -> Judgement:
        return judge_fixtures(
            _specified(case), case.snapshot, has_project=bool(case.facts.get("project_dir"))
        )

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        if judgement.verdict.outcome == "block":
            return None
        specification = _specified(case)
        files = write_fixtures(specification, context.staging)
        return Package(files, manifest_details(specification))

    def out_folder(self, judgement: Judgement) -> str:
        return "fixtures"

    def prove(self, case: Case, judgement: Judgement, context: Context) -> Sequence[Check]:
        specification = _specified(case)
        checks = [
            *check_rows(specification, context.staging),
            check_rebuild(specification, context.staging),
        ]
        loaded: list[Check] = []
        if any(table.stored for table in specification.tables.values()):
            context.progress("Loading the rows into a throw-away PostgreSQL")
            loaded = _recorded(
                context,
                "scratch postgres",
                lambda: load_in_postgres(specification, context.staging, context.settings),
            )
        if folder := case.facts.get("project_dir"):
            context.progress("Running the project's dbt build")
            project = context.workdir / Path(folder).expanduser()
            checks += _recorded(
                context, "dbt", lambda: build_with_dbt(specification, context.staging, project)
            )
        return [
            *checks,
            *loaded,
            *unproved_checks(specification, loaded),
            *unenforced_checks(specification),
        ]

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_fixtures(case, judgement, artifacts)


def _recorded(context: Context, kind: str, trial: Callable[[], list[Check]]) -> list[Check]:
    """A replay has no database and runs no dbt."""
    found = context.exchanges.exchange(kind, "fixtures", lambda: plain(trial()))
    return [Check(**each) for each in found]


def _project_dir(request: Request, context: Context) -> str | None:
    folder = request.inputs.get("project_dir")
    if not isinstance(folder, str | None):
        raise InputError("`project_dir` must be the path of a dbt project")

    def require_project() -> None:
        if folder and not (context.workdir / Path(folder).expanduser() / PROJECT_FILE).is_file():
            raise InputError(f"`{folder}` has no {PROJECT_FILE}: give the dbt project's own folder")

    context.exchanges.require("dbt project", require_project)
    return folder


def _read_settings(request: Request, context: Context) -> FixtureSettings:
    path = request.inputs.get("settings")
    if path is None:
        return FixtureSettings()
    if not isinstance(path, str):
        raise InputError("`settings` must be the path of a TOML file")
    values = parse_toml(context.read_text(path), path)
    return validated(FixtureSettings, respelt(values, FixtureSettings), path)


@dataclass(frozen=True)
class _Keyed:
    key: str
    case: Case = field(compare=False)


def _specified(case: Case) -> Specification:
    """Judging, building and proving each load the case anew, and share one specification."""
    return _specify_once(_Keyed(digest([case.plan.as_json(), case.snapshot, case.facts]), case))


@lru_cache(maxsize=2)
def _specify_once(keyed: _Keyed) -> Specification:
    case = keyed.case
    step = FixturesStep.of(case.plan)
    return specify(
        with_consumers(case.snapshot, _ASSETS.validate_python(case.facts.get("consumers", {}))),
        case.plan.datasets,
        rows=step.rows,
        seed=step.seed,
        settings=FixtureSettings.model_validate(case.facts["settings"]),
        related=case.facts["related"],
        heeds_consumers=True,
        stored=STORED_TABLES.validate_python(case.facts.get("warehouse", {})),
    )


JOB = FixturesJob()
