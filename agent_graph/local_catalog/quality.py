"""The assertions and incidents on an asset."""

from agent_graph.local_catalog.aspects import Json
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.relationships import referrers


def incidents_on(catalog: LocalCatalog, urn: str, state: str | None = None) -> list[str]:
    """Return the incidents, newest first."""
    infos = {
        each: catalog.aspect(each, "incidentInfo") for each in referrers(catalog, "IncidentOn", urn)
    }
    found = [each for each, info in infos.items() if state in (None, info["status"].get("state"))]
    return sorted(found, key=lambda each: -infos[each].get("created", {}).get("time", 0))


def runs_of(catalog: LocalCatalog, assertion: str) -> list[Json]:
    """Return the run events, newest first."""
    runs = catalog.runs.get(assertion, {})
    return [runs[key] for key in sorted(runs, reverse=True)]


def result_of(run: Json) -> str:
    return str(run.get("result", {}).get("type", ""))


def latest_results(catalog: LocalCatalog, urn: str) -> dict[str, str]:
    """Return the latest result of each assertion on the asset that has run."""
    runs = {each: runs_of(catalog, each) for each in referrers(catalog, "Asserts", urn)}
    return {each: result_of(events[0]) for each, events in runs.items() if events}


def health(catalog: LocalCatalog, urn: str) -> list[Json]:
    incidents: Json = {"type": "INCIDENTS", "status": "PASS"}
    if active := len(incidents_on(catalog, urn, "ACTIVE")):
        message = f"{active} active incident{'s' if active > 1 else ''}"
        incidents |= {"status": "FAIL", "message": message, "causes": ["ACTIVE_INCIDENTS"]}
    results = latest_results(catalog, urn)
    if not results:
        return [incidents]
    assertions: Json = {"type": "ASSERTIONS", "status": "PASS"}
    if failing := [each for each, result in results.items() if result == "FAILURE"]:
        message = f"{len(failing)} of {len(results)} assertions are failing"
        assertions |= {"status": "FAIL", "message": message, "causes": failing}
    return [incidents, assertions]
