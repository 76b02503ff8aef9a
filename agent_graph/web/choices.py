"""The answers to a run's question that a button can give."""

from agent_graph.planner.draft import PlanDraft
from agent_graph.views.phrases import describe_urn
from agent_graph.views.report import Report
from agent_graph.web.user_runs import UserRuns
from guards.core.urns import key_parts


def choices(report: Report, runs: UserRuns) -> dict[str, str] | None:
    """Each answer with its label. None if there is no question that this user may answer."""
    if report.outcome != "clarify" or not report.run or not runs.may_answer(report.run):
        return None
    labels = {name: describe_urn(name) for name in (report.plan or {}).get("candidates", ())}
    if len(set(labels.values())) < len(labels):  # One table in several environments.
        labels = {urn: f"{label} ({key_parts(urn)[-1]})" for urn, label in labels.items()}
    asking = PlanDraft.model_validate(
        runs.site.warrant.stored(report.run).whole.get("draft", {})
    ).asking
    return labels | ({"yes": "Yes", "no": "No"} if asking and asking.offer else {})
