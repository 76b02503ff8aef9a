"""Finds what a pull request must be judged on: its changes, its leases and past incidents."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final

from pydantic import BaseModel

from guards.core.canonical import plain
from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.plan import Step
from guards.core.rules import apply_rules, excused
from guards.core.snapshot import Asset, Gap
from guards.core.verdict import Finding, decide
from guards.jobs.change import LABELS
from guards.jobs.change import RULES as CHANGE_RULES
from guards.jobs.check.acceptance import new_acceptances
from guards.jobs.check.data import evidence
from guards.jobs.check.data.counts import DataDiff
from guards.jobs.check.diff import Comparison, Diff, find_changes
from guards.jobs.check.matching import Match, match_models
from guards.jobs.check.migrations import read_migrations
from guards.jobs.check.pull_request import PullRequestFacts
from guards.jobs.check.rebuild import needing_full_refresh, selector
from guards.jobs.check.refusals import CANNOT_RUN, DATA_DIFFERS, Refusal
from guards.jobs.check.steps import ChangeSteps
from guards.sql.column_types import dialect_of
from guards.sql.ddl import StoredTable

RULES: Final = (CANNOT_RUN, DATA_DIFFERS)
_ACCEPTABLE: Final = {rule.id for rule in RULES} | {r.id for r in CHANGE_RULES if not r.fixed}


@dataclass(frozen=True, slots=True)
class PlacedFinding:
    """One that no change's step reports, and that is a result by itself."""

    finding: Finding
    path: str
    line: int | None = None


class CheckStep(Step):
    job: str = "check"
    project_dir: str = "."
    base: str | None = None
    commit: str | None = None
    """An earlier one to judge, in place of the working tree."""
    base_manifest: str | None = None
    head_manifest: str | None = None
    environment: str | None = None
    diff: bool | None = None
    """Also count what the change does to the data."""
    renames: dict[str, dict[str, str]] = {}
    """What the author declared: by a model's name, each old column's new name."""


class CheckFacts(BaseModel):
    pull_request: PullRequestFacts
    candidates: dict[str, list[str]]
    """For each model that matters, the datasets that bear its name."""
    protections: list[tuple[str, str]] = []
    """Each table at or before what changed that has a certified incident, with the certificate."""
    data: DataDiff | None = None
    manifest_platform: str | None = None
    """The warehouse, if the catalog is only a manifest, and so knows nothing outside dbt."""

    def matches(self, step: CheckStep, assets: Mapping[str, Asset]) -> dict[str, Match]:
        models = {**self.pull_request.replayed(), **self.pull_request.compared()}
        candidates = {id: urns for id, urns in self.candidates.items() if id in models}
        matches = match_models(models, candidates, assets, step.environment)
        if self.manifest_platform is None:
            return matches
        return {id: Match(match.members) for id, match in matches.items()}

    def platform(self, matches: Mapping[str, Match]) -> str:
        known = (member.platform for match in matches.values() for member in match.members)
        named = (self.pull_request.platform, *known, self.manifest_platform or "")
        return next((each for each in named if dialect_of(each)), "")


def judge_check(case: Case) -> Judgement:
    step, facts = CheckStep.of(case.plan), CheckFacts.model_validate(case.facts)
    request, matches = facts.pull_request, facts.matches(step, case.snapshot.assets)
    comparison, script_gaps = comparison_of(step, facts, matches)
    diff = find_changes(comparison)
    _require_declared(comparison, diff)
    written = new_acceptances(request.base, request.head)
    faults = {each: each.fault(_ACCEPTABLE, case.policy.gate) for each in written}
    accepted = [each for each in written if not faults[each]]
    platform = facts.platform(matches)
    data = facts.data or DataDiff("", is_real=False)
    diff.refusals = {
        e.model: Refusal(e.problem) for e in data.models if e.is_refused
    } | diff.refusals
    settled = evidence.settled_by(data)
    steps = ChangeSteps(comparison, diff, matches, accepted, settled, platform, request.prefix)
    unread = [*_incomparable(steps), *((gap, gap.subject) for gap in script_gaps)]
    unread += [(gap, "") for gap in case.snapshot.gaps]
    moves = "it changes how dbt names tables, so they may move: compare their names in production"
    unread += [(Gap(steps.from_top(path), moves), path) for path in request.renaming]
    for path in request.unleased:
        # Otherwise, deleting a broken lease would be the quietest way to merge.
        shown = steps.from_top(path)
        remedy = f"its lease was deleted: run `warrant lease take {shown}`"
        unread.append((Gap(shown, remedy), path))
    leases = [{"job": "lease", "leases": request.leases}] if request.leases else []
    placed = list(_own_findings(steps, data, case))
    findings = [Finding("evidence-gap", gap.subject, gap.message, "review") for gap, _ in unread]
    refused = (
        f"{steps.from_top(each.path)}:{each.line} accepts nothing: {fault}."
        for each, fault in faults.items()
        if fault
    )
    changes = [each.as_json() for each in steps.all()]
    return Judgement(
        verdict=decide([*findings, *(each.finding for each in placed)], LABELS),
        message=f"Compared with {request.compared_with}.",
        gaps=tuple(gap for gap, _ in unread),
        checks=(evidence.check_of(data, comparison.head),) if data.models else (),
        tables=(evidence.table_of(data, comparison.head),) if data.models else (),
        details={
            "diff": plain(facts.data),
            "compared_with": request.compared_with,
            "has_project": bool(request.base or request.head),
            "paths": [path and steps.from_top(path) for _, path in unread],
            "placed": plain(placed),
            "select": selector(comparison),
            "full_refresh": needing_full_refresh(comparison, diff),
            "notes": list(filter(None, (*refused, data.note))),
        },
        follow_ups=tuple(plain([*changes, *leases, *_replays(facts, matches)])),
    )


def comparison_of(
    step: CheckStep, facts: CheckFacts, matches: Mapping[str, Match]
) -> tuple[Comparison, list[Gap]]:
    """Return also what could not be read of the migrations."""

    def stored(id: str) -> StoredTable | None:
        match = matches.get(id, Match())
        dialect = dialect_of(*(each.platform for each in match.members))
        return StoredTable(dialect, tuple(match.columns)) if match.members else None

    request = facts.pull_request
    migrations = read_migrations(request.scripts, request.base, stored)
    base, head = request.sides()
    comparison = Comparison(
        base=base,
        head=head,
        dialect=dialect_of(facts.platform(matches)),
        stored={id: match.columns for id, match in matches.items()},
        renames=step.renames,
        altered=migrations.changes,
        suspects=frozenset(request.suspects),
        is_past=request.is_past,
        has_packages=request.has_packages,
    )
    return comparison, migrations.gaps


def _incomparable(steps: ChangeSteps) -> Iterator[tuple[Gap, str]]:
    for id, reason in sorted(steps.diff.gaps.items()):
        model = steps.comparison.head[id]
        yield Gap(steps.urn(id), f"{model.name} could not be compared: {reason}"), model.path


def _own_findings(steps: ChangeSteps, data: DataDiff, case: Case) -> Iterator[PlacedFinding]:
    head, diff = steps.comparison.head, steps.diff
    hits = [(CANNOT_RUN, id, f"cannot run: {r.reason}", r.line) for id, r in diff.refusals.items()]
    hits += (
        (DATA_DIFFERS, id, f"differs: {why}", None)
        for id, why in evidence.surprises(data, diff, head)
    )
    for rule, id, reason, line in hits:
        model = head[id]
        hit = steps.urn(id), f"{model.name} {reason}"
        found = apply_rules([rule], hit, case.policy, case.now.date())
        for finding in excused(found, steps.excuses(id, model.path, ())):
            yield PlacedFinding(finding, steps.from_top(model.path), line)


def _replays(facts: CheckFacts, matches: Mapping[str, Match]) -> Iterator[dict[str, Any]]:
    request = facts.pull_request
    scope = request.replayed() if facts.protections else {}
    shared = {
        "base": {id: request.base[id] for id in scope if id in request.base},
        "head": {id: request.head[id] for id in scope if id in request.head},
        "assets": {id: matches[id].members[0].urn for id in scope if matches[id].members},
        "settings_changed": request.configures_tests,
    }
    for urn, certificate in facts.protections:
        own = shared | {"certificate": certificate}
        yield {"job": "prevention", "datasets": [urn], "scope": own}


def _require_declared(comparison: Comparison, diff: Diff) -> None:
    found = {
        (comparison.head[change.dataset].name, change.column, change.to)
        for change in diff.changes
        if change.operation == "rename"
    }
    for name, columns in comparison.renames.items():
        for old, new in columns.items():
            if (name, old, new) not in found:
                raise InputError(
                    f"`{name}` does not lose `{old}` and gain `{new}` here: correct --rename"
                )
