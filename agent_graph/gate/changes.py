"""The part of the gate that finds the changes and has each one judged."""

import os
from collections.abc import Mapping

from agent_graph.adapters.pull_request import PullRequest
from agent_graph.datahub.discovery import Discovery
from agent_graph.gate.assets import find_assets
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.gate import gap_report
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.dbt.project import edited
from guards.jobs.check.diff import Comparison, Diff, find_changes, scope_of
from guards.jobs.check.migrations import Migrations
from guards.jobs.check.proposed import DIFF, Proposer
from guards.sql.column_types import dialect_of


def judge_changes(warrant: Warrant, pull_request: PullRequest) -> list[Report]:
    migrations = Migrations()
    for path, (before, after) in sorted(pull_request.scripts.items()):
        migrations.read(path, before, after, pull_request.base)
    base, head = ({**side, **migrations.tables} for side in (pull_request.base, pull_request.head))
    touched = edited(base, head) | pull_request.suspects | {c.model for c in migrations.changes}
    models = [base.get(id) or head[id] for id in sorted(scope_of(base, head, touched))]
    with warrant.reading() as context:
        discovery = Discovery(context.tools, context.gms)
        matches = find_assets(discovery, models, pull_request.environment)
    platforms = (member.platform for match in matches.values() for member in match.members)
    comparison = Comparison(
        base=base,
        head=head,
        dialect=dialect_of(pull_request.platform, *platforms),
        stored={id: match.columns for id, match in matches.items()},
        renames=pull_request.renames,
        altered=migrations.changes,
        suspects=pull_request.suspects,
    )
    diff = find_changes(comparison)
    _require_declared(pull_request.renames, comparison, diff)
    proposer = Proposer(comparison, diff, matches)
    reports = []
    for found in diff.changes:
        proposed = proposer.proposed(found).model_dump(mode="json", exclude_defaults=True)
        request = Request(plan=proposer.plan(found), inputs={DIFF: proposed})
        reports.append(warrant.run(request))
    for id, reason in sorted(diff.gaps.items()):
        message = f"{head[id].name} could not be compared: {reason}"
        reports.append(gap_report(proposer.urn(id), message, head[id].path))
    reports += (gap_report(path, message, path) for path, message in migrations.gaps)
    return [_from_root(report, pull_request) for report in reports]


def _require_declared(
    renames: Mapping[str, Mapping[str, str]], comparison: Comparison, diff: Diff
) -> None:
    found = {
        (comparison.head[change.model].name, change.columns[0], change.to)
        for change in diff.changes
        if change.kind == "rename"
    }
    for name, columns in renames.items():
        for old, new in columns.items():
            if (name, old, new) not in found:
                raise InputError(
                    f"`{name}` does not lose `{old}` and gain `{new}` here: correct --rename"
                )


def _from_root(report: Report, pull_request: PullRequest) -> Report:
    if not (path := report.details.get("path")):
        return report
    path = os.path.relpath(pull_request.folder / path, pull_request.root).replace(os.sep, "/")
    return report.model_copy(update={"details": report.details | {"path": path}})
