"""Can I trust this today, and has it changed? Nothing recorded is not the same as healthy."""

from guards.core.case import Case
from guards.core.words import counted, listed
from guards.jobs.investigation.suspects import suspects_behind, table_of_suspects
from guards.jobs.question.answer import Answer, nothing, urns_of
from guards.jobs.question.step import QuestionStep


def trust(case: Case) -> Answer:
    asset = case.snapshot.assets[case.plan.datasets[0]]
    lineup = suspects_behind(case, [asset.urn], QuestionStep.of(case.plan).column)
    if lineup.suspects:
        first = lineup.suspects[0]
        where = "" if first.hops == 0 else f"upstream, on {first.asset.title}, "
        message = f"Take care with {asset.title}: {where}{first.signs[0].text}."
        sources = urns_of([asset, *(each.asset for each in lineup.suspects)])
        return Answer(message, sources, table_of_suspects(case, "Warning signs", lineup))
    tested = (
        f"{counted(lineup.passing, 'assertion')} passed when last run"
        if lineup.passing
        else "No passing assertion is recorded either, so nothing shows that it is sound"
    )
    what = f"hold, incident, failed assertion or deprecation for {asset.title} or upstream of it"
    message = (
        f"{nothing(case, what)} {tested}. {_ingested(case)} "
        "When its rows last changed was not read."
    )
    return Answer(message, urns_of(lineup.looked_at))


def history(case: Case) -> Answer:
    members = case.snapshot.with_siblings(case.plan.datasets[0])
    changes = [
        f"{each['what']} ({each['day']})"
        for each in case.facts["changes"]
        if each["dataset"] in urns_of(members)
    ]
    approved = f"Approved through Warrant: {listed(changes)}. " if changes else ""
    message = (
        f"{approved}Warrant does not read DataHub's history of {members[0].title}, so it cannot "
        f"say what else changed. {_ingested(case)} A lease would tell you from now on."
    )
    return Answer(message, urns_of(members))


def _ingested(case: Case) -> str:
    at = case.snapshot.ingested_at.get(case.plan.datasets[0])
    return f"Its schema was last ingested on {at:%Y-%m-%d}." if at else "No ingestion is dated."
