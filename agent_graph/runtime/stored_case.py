"""The case that a stored run judged, and the assets in it by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from agent_graph.jobs import job_named
from agent_graph.runtime.engine import StoredRun
from agent_graph.runtime.state import case_of, judgement_of
from agent_graph.views.causes import title_in
from agent_graph.views.phrases import describe_urn
from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.snapshot import Asset
from guards.core.urns import name_of
from guards.core.words import listed


@dataclass(frozen=True)
class StoredCase:
    run: str
    case: Case
    judgement: Judgement
    guard: Callable[[Case], Judgement]

    def title(self, urn: str) -> str:
        return title_in(self.case.snapshot, urn)

    def urn_of(self, name: str) -> str:
        snapshot = self.case.snapshot
        if any(gap.subject == name for gap in snapshot.gaps):
            return name
        return self._among(list(snapshot.assets.values()), name, "read no asset")

    def downstream_urn_of(self, name: str) -> str:
        assets = [self.case.snapshot.assets[entry.urn] for entry in self.judgement.impact]
        return self._among(assets, name, "has no downstream asset")

    def _among(self, assets: Sequence[Asset], name: str, lacking: str) -> str:
        """Siblings count as one asset. A name that fits several others is never guessed at."""
        wanted = name.strip().lower()
        fitting = [asset for asset in assets if name in (asset.urn, asset.title)] or [
            asset
            for asset in assets
            if wanted
            in map(str.lower, (asset.urn, asset.title, asset.name, describe_urn(asset.urn)))
            or f".{name_of(asset.urn).lower()}".endswith(f".{wanted}")
        ]
        if not fitting:
            titles = {asset.title for asset in assets}
            close = [f"`{title}`" for title in get_close_matches(name, sorted(titles), cutoff=0.4)]
            remedy = (
                f"the closest are {listed(close)}" if close else f"see `warrant show {self.run}`"
            )
            raise InputError(f"run `{self.run}` {lacking} `{name}`: {remedy}")
        if any(asset.urn not in (fitting[0].urn, *fitting[0].siblings) for asset in fitting):
            urns = listed([asset.urn for asset in fitting], 5)
            raise InputError(f"`{name}` fits several assets: give one of {urns}")
        return fitting[0].urn


def stored_case(stored: StoredRun) -> StoredCase:
    state, run = stored.state, stored.run.id
    if not state.get("judgement") or state["plan"]["job"] not in ("change", "incident"):
        raise InputError(f"run `{run}` judged no change and no incident: name a run that did")
    case = case_of(state, stored.evidence)
    return StoredCase(
        run, case, judgement_of(state, stored.evidence), job_named(case.plan.job).judge
    )
