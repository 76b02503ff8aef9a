"""No report of bad data is read as a pass, or lost."""

import json

import pytest
from pydantic import ValidationError

from guards.core.errors import InputError
from guards.jobs.incident.datahub_events import read_datahub_event
from guards.jobs.incident.dbt_results import read_dbt_results
from guards.jobs.incident.event import MAX_SIGNALS, MAX_TABLES, Event, Signal
from guards.records.writeback.marks import INCIDENT_PREFIX
from tests.support.incidents import assertion_event

TEST, ORDERS, USERS = "test.shop.check", "model.shop.orders", "source.shop.raw.users"


def dbt_event(*statuses, command="build", test_id=TEST, version="1.11.0", told=(), **test):
    nodes = {
        TEST: {"attached_node": ORDERS, "depends_on": {"nodes": [USERS, ORDERS]}} | test,
        ORDERS: {"name": "orders", "alias": "fct_orders", "database": "db", "schema": "mart"},
        "seed.shop.zones": {"name": "zones"},
    }
    sources = {USERS: {"name": "users", "identifier": "app_users", "schema": "raw"}}
    results = [{"unique_id": test_id, "status": status, **dict(told)} for status in statuses]
    results.append({"unique_id": ORDERS, "status": "success"})
    run = {
        "args": command and {"which": command},
        "metadata": {"invocation_id": "7", "dbt_version": version},
        "results": results,
    }
    return read_dbt_results(run, {"nodes": nodes, "sources": sources})


def states(event):
    return [signal.state for signal in event.failures]


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        (["pass", "pass"], ["ignored"]),
        ([], ["unknown"]),
        (["pass", "skipped"], ["unknown"]),
        (["pass", "fail", "warn", "error"], ["failed", "warned", "unknown"]),
    ],
)
def test_a_dbt_run_is_a_pass_only_if_tests_ran_and_each_passed(statuses, expected):
    event = dbt_event(*statuses)
    assert (event.id, states(event)) == ("7", expected)


@pytest.mark.parametrize(
    ("version", "told", "state"),
    [
        ("2.0.0-preview.6", {}, "failed"),
        ("2.0.0-preview.145", {"failures": 3}, "failed"),
        ("2.0.0-preview.145", {"failures": 0}, "unknown"),
        ("2.0.0-preview.145", {"message": "no such table"}, "unknown"),
        ("1.11.0", {"failures": None}, "unknown"),
    ],
)
def test_fusions_error_is_a_failure_unless_it_shows_that_the_test_did_not_run(version, told, state):
    assert states(dbt_event("error", version=version, told=told)) == [state]


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"command": "compile"}, "runs no test"),
        ({"command": None}, "runs no test"),
        ({"test_id": "test.shop.new"}, "the same run"),
    ],
)
def test_dbt_results_that_cannot_be_relied_on_are_refused(run, cause):
    with pytest.raises(InputError, match=cause):
        dbt_event("fail", **run)


@pytest.mark.parametrize(
    ("test", "blamed"),
    [
        ({"column_name": "amount"}, [("db.mart.fct_orders", "amount")]),
        ({"column_name": '"Net Amount"'}, [("db.mart.fct_orders", "Net Amount")]),
        ({"column_name": "`Net Amount`"}, [("db.mart.fct_orders", "Net Amount")]),
        ({"attached_node": "seed.shop.zones"}, [("zones", None)]),
        ({"column_name": "amount + tax"}, [("db.mart.fct_orders", None)]),
        ({"attached_node": None}, [("raw.app_users", None), ("db.mart.fct_orders", None)]),
    ],
)
def test_a_dbt_test_blames_its_own_column_or_else_all_that_it_reads(test, blamed):
    assert [(s.dataset, s.column) for s in dbt_event("fail", **test).failures] == blamed


@pytest.mark.parametrize(("column", "columns"), [("amount", ("amount",)), (None, ())])
def test_a_dbt_test_keeps_what_it_checks(column, columns):
    [signal] = dbt_event("fail", column_name=column, test_metadata={"name": "not_null"}).failures
    assert (signal.dbt_test.operator, signal.dbt_test.columns) == ("NOT_NULL", columns)


@pytest.mark.parametrize(
    ("parameters", "state"),
    [
        ({"assertionResult": "FAILURE", "runResult": "SUCCESS"}, "failed"),
        ({"runResult": "failure"}, "failed"),
        ({"assertionResult": "SUCCESS"}, "ignored"),
        ({"assertionResult": "ERROR"}, "unknown"),
        ({}, "unknown"),
        ({"runResult": "FAILURE", "asserteeUrn": None, "aserteeUrn": "orders"}, "failed"),
    ],
)
def test_an_assertion_is_a_pass_only_if_it_reported_success(parameters, state):
    envelope = assertion_event("urn:li:assertion:a", "orders", **parameters)
    [signal] = read_datahub_event(envelope).failures
    assert (signal.dataset, signal.state) == ("orders", state)
    assert read_datahub_event(envelope["event"]) == read_datahub_event(envelope)


def incident_event(**fields):
    event = {"entityType": "incident", "entityUrn": "urn:li:incident:1"}
    return read_datahub_event(event | fields)


INFO = {"status": {"state": "ACTIVE"}, "entities": ["a", "b"], "source": {"sourceUrn": "check"}}


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"operation": "ACTIVE", "parameters": {"entities": ["a"]}}, [("a", None)]),
        ({"operation": "ACTIVE"}, [(None, None)]),
        ({"aspect": {"value": INFO}}, [("a", "check"), ("b", "check")]),
        ({"aspect": {"value": json.dumps(INFO)}}, [("a", "check"), ("b", "check")]),
        ({"operation": "RESOLVED", "parameters": {"entities": ["a"]}}, []),
        ({"aspect": {"value": INFO}, "entityUrn": f"{INCIDENT_PREFIX}1"}, []),
    ],
)
def test_an_open_incident_fails_each_of_its_tables_unless_warrant_raised_it(fields, failed):
    signals = incident_event(**fields).failures
    assert [(s.dataset, s.assertion) for s in signals if s.state == "failed"] == failed


@pytest.mark.parametrize("stamp", ["auditStamp", "created"])
def test_an_incident_that_opens_again_is_no_duplicate(stamp):
    first, second = (incident_event(operation="ACTIVE", **{stamp: {"time": n}}) for n in (1, 2))
    assert first.id != second.id


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"entityType": "dataset"}, "no assertion and no incident"),
        ({"entityUrn": None}, "no assertion and no incident"),
        ({"entityType": "assertion"}, "name its dataset"),
    ],
)
def test_an_event_about_no_table_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        incident_event(**fields)


@pytest.mark.parametrize(
    ("given", "severity"), [(" Low ", "low"), ("MEDIUM", "high"), ("critical", "high")]
)
def test_only_low_is_a_low_severity(given, severity):
    event = Event.model_validate({"format": 1, "id": "7", "dataset": "a", "severity": given})
    assert (event.id, event.failures) == ("7", (Signal(dataset="a", severity=severity),))


@pytest.mark.parametrize("document", [[], {"format": 1, "severity": 0}, {"dataset": "a"}])
def test_an_event_of_another_shape_is_refused(document):
    with pytest.raises(ValidationError):
        Event.model_validate(document)


@pytest.mark.parametrize(
    "datasets", [["a"] * (MAX_SIGNALS + 1), [f"t{n}" for n in range(MAX_TABLES + 1)]]
)
def test_an_event_over_a_limit_is_refused_and_one_at_the_limit_is_not(datasets):
    failures = [{"dataset": each} for each in datasets]
    assert Event(format=1, failures=failures[1:]).failures
    with pytest.raises(InputError, match="send it in parts"):
        Event(format=1, failures=failures)
