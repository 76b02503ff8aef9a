"""`POST /v1/events`, the list of events and `/healthz`."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from agent_graph.audit.tables import Run
from agent_graph.event_queue.attempt import attempt
from agent_graph.web.middleware import MAX_BODY_BYTES
from tests.support import events as e
from tests.support.incidents import assertion_event

OTHER_SECRET = "whsec_YW5vdGhlciBzZWNyZXQ="


@pytest.fixture
def site(serve, catalog):
    return serve(catalog(*e.tables(1)), event_secret=e.SECRET)


def send(site, event_id, body, **signing):
    return site.send("POST", "/v1/events", None, **e.signed(event_id, body, **signing))


def stored(site):
    return site.get("/v1/events").json()["events"]


def test_an_event_is_stored_before_the_answer_and_a_repeat_gets_the_same_run(site):
    with ThreadPoolExecutor(8) as senders:
        replies = list(senders.map(lambda _: send(site, "one", e.event(0)), range(8)))
    (event,) = stored(site)
    assert [(each.status_code, each.json()) for each in replies] == [
        (202, {"run": event["run"]})
    ] * 8
    assert (event["state"], event["goal"]) == ("queued", "contain shop.table0.amount")
    assert [run.id for run in site.warrant.runs()] == [event["run"]]


@pytest.mark.parametrize("other", [e.event(0, column="id"), b"not an event"])
def test_the_same_id_with_another_body_is_a_conflict(site, other):
    run = send(site, "one", e.event(0)).json()["run"]
    assert send(site, "one", other).status_code == 409
    assert [event["run"] for event in stored(site)] == [run]


def test_a_bad_old_or_missing_signature_stores_nothing(site):
    old = datetime.now(UTC) - timedelta(minutes=6)
    edited = e.signed("one", e.event(0)) | {"content": e.event(0, column="id")}
    replies = [
        send(site, "one", e.event(0), secret=OTHER_SECRET),
        send(site, "one", e.event(0), at=old),
        site.send("POST", "/v1/events", None, **edited),
        site.send("POST", "/v1/events", content=e.event(0)),  # A reader's token is no signature.
    ]
    assert [reply.status_code for reply in replies] == [401] * 4
    assert stored(site) == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * (MAX_BODY_BYTES + 1), 413, "limit"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"[" * 5000, 400, "not valid JSON"),
        (b'{"format": 1, "column": "amount"}', 400, "names no `dataset`"),
        (b'{"results": []}', 400, "manifest"),
    ],
    ids=["oversize", "binary", "nested", "no table", "dbt alone"],
)
def test_what_is_no_event_is_refused_with_its_cause(site, body, status, cause):
    reply = send(site, "one", body)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True)
    assert stored(site) == []


def test_datahub_s_own_event_and_a_byte_order_mark_are_taken(site):
    event = assertion_event("urn:li:assertion:1", e.table(0), assertionResult="FAILURE")
    assert send(site, "one", b"\xef\xbb\xbf" + json.dumps(event).encode()).status_code == 202


def test_a_queued_event_s_run_leads_to_its_history(site):
    run, _ = (send(site, name, e.event(0)).json()["run"] for name in ("one", "two"))
    reply = site.get(f"/v1/runs/{run}")
    assert (reply.status_code, reply.json()["error"]["code"]) == (409, "unfinished")
    assert [each["id"] for each in site.get(f"/v1/events?run={run}").json()["events"]] == ["one"]
    page = site.get(f"/runs/{run}", follow_redirects=True).text
    assert (page.count('data-state="queued"'), "<code>one</code>" in page) == (1, True)
    attempt(site.warrant.event_queue(), run, 1, "here", back_off=())
    assert "contain shop.table0.amount" in site.get(f"/runs/{run}").text


def test_the_page_of_another_unfinished_run_says_how_to_continue_it(site):
    engine = site.warrant.event_queue().engine
    engine.ledger.save(run := Run(**engine.new_run("drop <b>it</b>", engine.settings, "tester")))
    page = site.get(f"/runs/{run.id}").text
    assert (f"warrant resume {run.id}" in page, "drop &lt;b&gt;" in page) == (True, True)


def test_without_a_secret_no_event_is_taken(serve):
    reply = send(serve("demo"), "one", e.event(0))
    assert (reply.status_code, "WARRANT_EVENT_SECRET" in reply.text) == (503, True)


def test_a_dead_letter_is_shown_as_text_and_only_an_approver_retries_it(site):
    run = send(site, "<i>id</i>", e.event(0, dataset="<b>gone</b>")).json()["run"]
    attempt(site.warrant.event_queue(), run, 1, "here", back_off=())
    page = site.get("/events?state=dead").text
    assert ("&lt;b&gt;gone" in page, "<b>" in page, "<i>" in page) == (True, False, False)
    assert site.get("/v1/events", None).status_code == 401
    assert site.post(f"/v1/events/{run}/retry", site.add_user("reader")).status_code == 403
    assert site.post(f"/v1/events/{run}/retry").status_code == 202
    assert site.post(f"/v1/events/{run}/retry").status_code == 409
    assert stored(site)[0]["state"] == "queued"


@e.needs_postgres
def test_with_the_database_gone_nothing_is_acknowledged(serve):
    with e.new_database() as database:
        site = serve("demo", event_secret=e.SECRET, database_url=database)
        assert send(site, "one", e.event(0)).status_code == 202
        assert site.get("/healthz", None).json() == {"status": "ok"}
    assert site.get("/healthz", None).status_code == 503
    assert send(site, "two", e.event(0)).status_code == 503
    assert [site.get(path).status_code for path in ("/runs", "/v1/events")] == [503, 503]
