"""Finds what a pull request must be judged on: its changes, its leases and past incidents."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from guards.core.canonical import plain
from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.plan import Step
from guards.core.snapshot import Gap
from guards.core.verdict import Finding, decide
from guards.jobs.change import LABELS
from guards.jobs.check.diff import Comparison, Diff, find_changes
from guards.jobs.check.matching import Match, match_models
from guards.jobs.check.migrations import read_migrations
from guards.jobs.check.pull_request import PullRequestFacts
from guards.jobs.check.steps import ChangeSteps
from guards.sql.column_types import dialect_of
from guards.sql.ddl import StoredTable


class CheckStep(Step):
    job: str = "check"
    project_dir: str = "."
    base: str | None = None
    base_manifest: str | None = None
    head_manifest: str | None = None
    environment: str | None = None
    renames: dict[str, dict[str, str]] = {}
    """What the author declared: by a model's name, each old column's new name."""


class CheckFacts(BaseModel):
    pull_request: PullRequestFacts
    candidates: dict[str, list[str]]
    """For each model that matters, the datasets that bear its name."""
    protections: list[tuple[str, str]] = []
    """Each table at or before what changed that has a certified incident, with the certificate."""


def judge_check(case: Case) -> Judgement:
    step, facts = CheckStep.of(case.plan), CheckFacts.model_validate(case.facts)
    request = facts.pull_request
    models = {**request.replayed(), **request.compared()}
    matches = match_models(models, facts.candidates, case.snapshot.assets, step.environment)
    changes, unread = _changes(step, request, matches)
    unread += [(gap, "") for gap in case.snapshot.gaps]
    for path in request.unleased:
        # Otherwise, deleting a broken lease would be the quietest way to merge.
        shown = _from_top(path, request)
        remedy = f"its lease was deleted: run `warrant lease take {shown}`"
        unread.append((Gap(shown, remedy), path))
    leases = [{"job": "lease", "leases": request.leases}] if request.leases else []
    findings = (Finding("evidence-gap", gap.subject, gap.message, "review") for gap, _ in unread)
    return Judgement(
        verdict=decide(findings, LABELS),
        message=f"Compared with {request.compared_with}.",
        gaps=tuple(gap for gap, _ in unread),
        details={
            "compared_with": request.compared_with,
            "has_project": bool(request.base or request.head),
            "paths": [path and _from_top(path, request) for _, path in unread],
        },
        follow_ups=tuple(plain([*changes, *leases, *_replays(facts, matches)])),
    )


def _changes(
    step: CheckStep, request: PullRequestFacts, matches: Mapping[str, Match]
) -> tuple[list[dict[str, Any]], list[tuple[Gap, str]]]:
    """Return a step for each change, and each thing that could not be compared with its file."""

    def stored(id: str) -> StoredTable | None:
        match = matches.get(id, Match())
        dialect = dialect_of(*(each.platform for each in match.members))
        return StoredTable(dialect, tuple(match.columns)) if match.members else None

    migrations = read_migrations(request.scripts, request.base, stored)
    platforms = (member.platform for match in matches.values() for member in match.members)
    base, head = request.sides()
    comparison = Comparison(
        base=base,
        head=head,
        dialect=dialect_of(request.platform, *platforms),
        stored={id: match.columns for id, match in matches.items()},
        renames=step.renames,
        altered=migrations.changes,
        suspects=frozenset(request.suspects),
    )
    diff = find_changes(comparison)
    _require_declared(comparison, diff)
    diff.changes = [
        each.model_copy(update={"path": _from_top(each.path or "", request)})
        for each in diff.changes
    ]
    for id, (path, before, after) in diff.reordered.items():
        diff.reordered[id] = _from_top(path, request), before, after
    steps = ChangeSteps(comparison, diff, matches)
    unread = [
        (Gap(steps.urn(id), f"{head[id].name} could not be compared: {reason}"), head[id].path)
        for id, reason in sorted(diff.gaps.items())
    ]
    unread += ((gap, gap.subject) for gap in migrations.gaps)
    return [each.as_json() for each in steps.all()], unread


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


def _from_top(path: str, request: PullRequestFacts) -> str:
    return posixpath.normpath(posixpath.join(request.prefix, path))
