"""`warrant explain`, from the evidence that the run stored. It reads nothing new."""

from agent_graph.runtime.engine import StoredRun
from agent_graph.runtime.stored_case import StoredCase, stored_case
from agent_graph.views.causes import named_cut, named_gaps
from agent_graph.views.report import Report
from guards.core.canonical import plain
from guards.core.case import ReportTable
from guards.core.words import counted
from guards.jobs.explain import explanation


def explain(stored_run: StoredRun, asset: str | None) -> Report:
    run, stored = stored_run.report, stored_case(stored_run)
    urn = stored.downstream_urn_of(asset) if asset else None
    found = explanation.explain(stored.case, stored.guard, urn)
    subject = stored.title(urn) if urn else "The verdict"
    because = counted(len(found.cut), "deciding fact") if found.cut else "the lineage alone"
    kept = run.model_dump(include={"run", "origin", "plan", "trace", "verdict", "score"})
    return Report(
        **kept,
        outcome="pass" if run.outcome == "error" else run.outcome,
        message=f"{subject} is {found.decision}, given {because}.",
        next_step="" if urn else f"For one asset's cut: warrant explain {run.run} ASSET",
        tables=tuple(table for table in _tables(found, stored) if table.rows),
        details=plain(found),
    )


def _tables(found: explanation.Explanation, stored: StoredCase) -> list[ReportTable]:
    snapshot = stored.case.snapshot
    cut = tuple(
        (f"{each.asset} {each.fact}", each.without, each.without_in_full)
        for each in named_cut(found.cut, snapshot)
    )
    missing = tuple(
        (str(each.weight), each.asset, each.why, counted(each.settles, "asset"))
        for each in named_gaps(found.missing, snapshot)
    )
    return [
        ReportTable(
            "What decides it", ("fact", "the cut without it", "all evidence without it"), cut
        ),
        ReportTable(
            "Missing evidence, by what it would settle", ("weight", "at", "why", "settles"), missing
        ),
    ]
