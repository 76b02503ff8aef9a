"""The writes that GMS refuses: failed preconditions, and values that break a definition."""

from agent_graph.local_catalog.aspects import Json, is_known
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.proposals import AspectProposal
from guards.core.errors import InputError
from guards.core.urns import entity_type


def passes_preconditions(catalog: LocalCatalog, proposal: AspectProposal) -> bool:
    """Return False for a write to drop in silence, or raise InputError for one to refuse."""
    headers = {name.lower(): str(value) for name, value in (proposal.headers or {}).items()}
    subject = f"`{proposal.aspect}` of `{proposal.urn}`"
    if catalog.is_taken(proposal):
        if headers.get("if-none-match") == "*":
            return False
        raise InputError(f"cannot create {subject}: it exists already", code="conflict")
    stored = catalog.stored(proposal.urn, proposal.aspect)
    version = str(stored.version if stored else -1)
    if (expected := headers.get("if-version-match", version)) != version:
        raise InputError(f"{subject} is at version {version}, not {expected}", code="stale")
    return True


def require_known(aspect: str) -> None:
    if not is_known(aspect):
        raise InputError(f"DataHub has no aspect `{aspect}`: check the spelling")


def check_assignment(urn: str, assignment: Json, definition: Json) -> None:
    """Raise InputError unless the structured property's definition allows these values."""
    name, values = assignment["propertyUrn"], assignment["values"]
    if not definition:
        raise InputError(f"the structured property `{name}` is not defined: define it first")
    kinds = {_last_word(each) for each in definition.get("entityTypes", [])}
    if entity_type(urn) not in kinds:
        raise InputError(f"`{name}` does not apply to a {entity_type(urn)}")
    if len(values) > 1 and definition.get("cardinality", "SINGLE") == "SINGLE":
        raise InputError(f"`{name}` takes one value, not {len(values)}")
    value_type = _last_word(definition.get("valueType", ""))
    allowed = [each.get("value") for each in definition.get("allowedValues", [])]
    for value in values:
        if ("double" in value) != (value_type == "number"):
            raise InputError(f"`{name}` takes values of type {value_type}")
        if allowed and value not in allowed:
            raise InputError(f"`{name}` does not allow `{next(iter(value.values()))}`")


def _last_word(type_urn: str) -> str:
    return type_urn.rpartition(":")[2].removeprefix("datahub.")
