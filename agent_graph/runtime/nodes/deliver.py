"""Commit the published files to a new branch, if that was asked for and no check failed."""

from collections.abc import Iterator, Mapping
from typing import Any

from agent_graph.runtime.context import Context
from agent_graph.runtime.state import (
    StepState,
    Update,
    artifacts_of,
    checks_of,
    judgement_of,
    plan_of,
    request_of,
)


def deliver(state: StepState, context: Context) -> Update:
    delivery = request_of(state).delivery
    if delivery is None:
        return {}
    notes, artifacts, checks = state.get("notes", []), artifacts_of(state), checks_of(state)
    if any(check.state == "fail" for check in checks):
        return {"notes": [*notes, "Nothing was committed, since a check failed."]}
    if not artifacts:
        hint = "" if request_of(state).out else " A change builds them only with --out."
        return {"notes": [*notes, f"Nothing was committed, since the run has no files.{hint}"]}
    # Imported here, so that a run with no delivery starts no slower.
    from agent_graph.adapters.delivery import Parcel, deliver_parcel
    from agent_graph.adapters.delivery_text import describe

    context.progress("Committing")
    description = describe(plan_of(state), judgement_of(state, context.evidence), checks, artifacts)
    parcel = Parcel(context.workdir / state["out"], artifacts, description)
    receipt = context.exchanges.exchange(
        "git",
        delivery.model_dump() | {"title": description.title},
        lambda: deliver_parcel(parcel, delivery, context.workdir, context.settings),
    )
    return {"delivery": receipt, "notes": [*notes, *_notes(receipt)]}


def _notes(receipt: Mapping[str, Any]) -> Iterator[str]:
    if "branch" not in receipt:
        yield "The current branch has these files already, so no branch was made."
    elif "dry_run" in receipt:
        request = receipt["dry_run"]["request"]
        yield (
            f"Dry run: nothing was sent. `open` would push the branch to origin, then POST to "
            f"{request['url']} for a draft into {request['json']['base']}. The whole request is in "
            "the bundle's request.json."
        )
