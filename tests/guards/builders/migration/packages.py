"""Build and prove packages over a small shop, with no catalog server."""

from dataclasses import dataclass, replace

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.migration import (
    PackageDraft,
    build_package,
    drafts_of,
)
from guards.core.case import Case
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Column
from guards.jobs.change import judge_change
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.proof.checks import prove_package
from tests.support.snapshots import NOW, asset, snapshot, urn


def table(name, platform="snowflake", /, *, inputs=(), sql="", extra=None, **types):
    columns = [
        Column(n, n, kind.removesuffix(" NOT NULL"), nullable="NOT NULL" not in kind)
        for n, kind in (types | (extra or {})).items()
    ]
    return asset(urn(name, platform), columns, inputs=inputs, sql=sql)


def model(name, sql, *sources, **types):
    made = table(name, "dbt", inputs=[source.urn for source in sources], sql=sql, **types)
    return replace(made, properties={"dbt_unique_id": f"model.shop.{name}"})


def view(name, sql, *sources, **types):
    made = table(name, sources[0].platform, inputs=[s.urn for s in sources], sql=sql, **types)
    return replace(made, subtypes=("View",))


USERS = replace(
    table("users", id="INT NOT NULL", email="VARCHAR(80)", city="VARCHAR(40)"), primary_key=("id",)
)
LEADS = table("leads", id="INT NOT NULL", email="VARCHAR(80)", contact="VARCHAR(80)")


def case_for(target, *others, column="email", operation="rename", to="address"):
    to = None if operation == "drop" else to
    plan = Plan(job="change", datasets=(target.urn,), column=column, operation=operation, to=to)
    return Case(plan, snapshot(target, *others), Policy(), NOW)


def drafted(*assets, project=None, **change):
    case = case_for(*assets, **change)
    return drafts_of(resolve_changes(case), case.snapshot, project)[0]


@dataclass
class Built:
    draft: PackageDraft
    files: dict

    def checks(self, **edits):
        with open_duckdb(600) as executor:
            checks = prove_package(executor, self.draft, self.files | edits)
        return {check.name: check for check in checks}

    def states(self, **edits):
        return {name: check.state for name, check in self.checks(**edits).items()}


def built(*assets, **change):
    draft = drafted(*assets, **change)
    with open_duckdb(600) as executor:
        files, _ = build_package(executor, [draft], judge_change(draft.migration.change.case))
    return Built(draft, dict(files))
