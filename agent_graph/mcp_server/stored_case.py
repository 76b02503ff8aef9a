"""The case that a stored run judged, and the assets in it by name."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from agent_graph.jobs import job_named
from agent_graph.report.phrases import describe_urn
from agent_graph.service import Warrant
from agent_graph.state import case_of, judgement_of
from guards.case import Case, Judgement
from guards.errors import InputError
from guards.urns import name_of
from guards.words import listed


@dataclass(frozen=True)
class StoredCase:
    run: str
    case: Case
    judgement: Judgement
    guard: Callable[[Case], Judgement]

    def title(self, urn: str) -> str:
        asset = self.case.snapshot.assets.get(urn)
        return asset.title if asset else describe_urn(urn)

    def urn_of(self, name: str) -> str:
        """Siblings count as one asset. A name that fits several others is never guessed at."""
        snapshot, wanted = self.case.snapshot, name.strip().lower()
        if name in snapshot.assets or any(gap.subject == name for gap in snapshot.gaps):
            return name
        fitting = [
            asset
            for urn, asset in snapshot.assets.items()
            if wanted in (asset.title.lower(), asset.name.lower(), describe_urn(urn).lower())
            or f".{name_of(urn).lower()}".endswith(f".{wanted}")
        ]
        fitting = [asset for asset in fitting if asset.title == name] or fitting
        if not fitting:
            titles = {asset.title for asset in snapshot.assets.values()}
            close = [f"`{title}`" for title in get_close_matches(name, sorted(titles), cutoff=0.4)]
            remedy = f"the closest are {listed(close)}" if close else "see `explain_decision`"
            raise InputError(f"run `{self.run}` read no asset `{name}`: {remedy}")
        if any(asset.urn not in (fitting[0].urn, *fitting[0].siblings) for asset in fitting):
            urns = listed([asset.urn for asset in fitting], 5)
            raise InputError(f"`{name}` fits several assets: give one of {urns}")
        return fitting[0].urn


def stored_case(warrant: Warrant, run_id: str) -> StoredCase:
    stored = warrant.stored(run_id)
    state, run = stored.state, stored.run.id
    if not state.get("judgement") or state["plan"]["job"] not in ("change", "incident"):
        raise InputError(f"run `{run}` judged no change and no incident: see `list_runs`")
    case = case_of(state, stored.evidence)
    return StoredCase(
        run, case, judgement_of(state, stored.evidence), job_named(case.plan.job).judge
    )
