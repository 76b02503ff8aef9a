"""Which assets past incidents protect: those that the gate replays a certified case for."""

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.records import current_passport, protections, read_record
from agent_graph.runtime.context import Context
from agent_graph.views.phrases import describe_urn
from agent_graph.views.report import Report
from guards.core.case import ReportTable
from guards.core.snapshot import Gap
from guards.core.words import counted, listed

_SEARCH_PAGES = 200


def coverage(context: Context) -> Report:
    context.gms.config()
    found = Discovery(context.tools, context.gms).search([], pages=_SEARCH_PAGES)
    gaps = (
        []
        if found.complete
        else [Gap("", f"only {len(found.hits):,} of {found.total:,} tables were seen")]
    )
    cases = []
    for urn, record_id in protections(context.gms, (hit.urn for hit in found.hits)):
        issued = read_record(context.gms, record_id)
        if issued is None:
            gaps.append(Gap(urn, f"its certificate {record_id} is missing or damaged"))
            continue
        latest, details = current_passport(context.gms, urn), issued.record.details
        cases.append(
            {
                "dataset": urn,
                "certificate": record_id,
                "rules": [each["rule"] for each in details["failures"] if each["regression"]],
                "protects": details.get("exposed", {}).get("first", []),
                "last_replay": latest.record.verdict
                if latest and latest.record.parent == record_id
                else None,
            }
        )
    rows = tuple(
        (
            describe_urn(case["dataset"]),
            listed(case["rules"]) or "none that can be replayed",
            case["last_replay"] or "none recorded",
            listed([describe_urn(each) for each in case["protects"]], 6),
        )
        for case in cases
    )
    return Report(
        origin=context.connection.origin,
        outcome="review" if gaps else "pass",
        verdict="coverage",
        message=f"{counted(len(cases), 'certified incident')} in the catalog.",
        gaps=tuple(gaps),
        tables=(
            ReportTable("Protected", ("table", "rule", "last replay", "assets behind it"), rows),
        )
        if rows
        else (),
        details={"protections": cases},
    )
