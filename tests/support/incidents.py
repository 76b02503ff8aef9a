"""Requests and events for the incident jobs."""

from agent_graph.runtime.request import Request
from guards.core.plan import Plan


def contain(dataset, column=None, rule=None, **request):
    return Request(
        plan=Plan(job="incident", datasets=(dataset,), column=column, rule=rule), **request
    )


def actions(report):
    return {entry.name: entry.action for entry in report.impact}


def assertion_event(assertion, dataset, **parameters):
    event = {
        "entityType": "assertion",
        "entityUrn": assertion,
        "category": "RUN",
        "operation": "COMPLETED",
    }
    event["parameters"] = {
        "runResult": "COMPLETE",
        "asserteeUrn": dataset,
        "runId": "1",
    } | parameters
    return {"event_type": "EntityChangeEvent_v1", "event": event, "meta": None}
