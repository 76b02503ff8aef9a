"""What the token's user may write, asked before anything is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from agent_graph.datahub.gms import Gms
from guards.core.errors import UnavailableError

_SYSTEM_ACTOR: Final = "urn:li:corpuser:__datahub_system"
"""Who a request acts as when authentication is off. No policy binds it."""


@dataclass(frozen=True, slots=True)
class Need:
    """Any one of the privileges will do, and so will `EDIT_ENTITY`."""

    on: str
    privileges: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.privileges[0]} on {self.on.lower().replace('_', ' ')} entities"


RAISE_INCIDENT: Final = Need("INCIDENT", ("CREATE_ENTITY",))
_EXAMPLES: Final = {
    Need("DOCUMENT", ("CREATE_ENTITY", "MANAGE_DOCUMENTS")): "urn:li:document:warrant",
    Need("TAG", ("CREATE_ENTITY", "MANAGE_TAGS")): "urn:li:tag:Warrant",
    Need(
        "STRUCTURED_PROPERTY", ("CREATE_ENTITY", "MANAGE_STRUCTURED_PROPERTIES")
    ): "urn:li:structuredProperty:warrant",
    RAISE_INCIDENT: "urn:li:incident:warrant",
}
_ON_A_DATASET: Final = (
    "EDIT_ENTITY_TAGS",
    "EDIT_ENTITY_DOCS",
    "EDIT_ENTITY_PROPERTIES",
    "EDIT_ENTITY_INCIDENTS",
)


def every_need(dataset: str) -> dict[Need, str]:
    """What approvals can take, each with an entity to ask about."""
    return _EXAMPLES | {Need("DATASET", (name,)): dataset for name in _ON_A_DATASET}


def lacking_privileges(gms: Gms, needs: Mapping[Need, str]) -> list[Need] | None:
    """Return None if DataHub does not say, as when no policy is enforced."""
    try:
        actor = ((gms.graphql("me")["me"] or {}).get("corpUser") or {}).get("urn")
        if actor in (None, _SYSTEM_ACTOR):
            return None
        granted = {}
        for kind, urn in sorted({(need.on, urn) for need, urn in needs.items()}):
            reply = gms.graphql("granted_privileges", actor=actor, type=kind, urn=urn)
            granted[urn] = set((reply["getGrantedPrivileges"] or {}).get("privileges") or ())
    except UnavailableError:
        return None
    if not any(granted.values()):  # A user who could read the evidence has some privilege.
        return None
    return [
        need
        for need, urn in needs.items()
        if granted[urn].isdisjoint(("EDIT_ENTITY", *need.privileges))
    ]
