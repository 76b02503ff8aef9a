import socket
from pathlib import Path

import httpx
import pytest
import respx
import yaml

from agent_graph.adapters import workflows as runner
from agent_graph.adapters.workflow_file import parse_workflows
from agent_graph.datahub import paging
from agent_graph.demo.services import WORKFLOWS, serve, serve_routes
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from guards.jobs.drift.compare import compare
from guards.jobs.drift.workflows import Workflow
from tests.support import metadata as m
from tests.support.homes import files_holding

API, OTHER = dataset_urn("openapi", "shop.checkout_api"), dataset_urn("openapi", "shop.products")
SHOP = m.dataset(API, {"id": "string", "state": "string"})
OLD, NEW = "https://old.example", "https://new.example"


def drift(baseline, changed, workflows=WORKFLOWS, **more):
    inputs = {
        "workflows": str(workflows),
        "baseline": baseline,
        "changed": changed,
        "allow_writes": True,
    }
    return Request(plan=Plan(job="drift", datasets=("shop.checkout_api",)), inputs=inputs | more)


@pytest.fixture(scope="module")
def services():
    with serve("baseline") as baseline, serve("changed") as changed:
        yield baseline, changed


def test_the_demo_shows_drift_behind_two_200s_in_one_command(cli):
    done = cli("demo", "drift", "--json")
    [found] = done.json["details"]["drifts"]
    assert (done.status, found["step"], found["statuses"]) == (
        1,
        "checkout",
        {"baseline": 200, "changed": 200},
    )
    assert found["routes"] == {"baseline": ["checkout", "poll"], "changed": ["checkout", "retry"]}
    assert [change["path"] for change in found["changes"]] == ["state", "status"]
    assert replay(Path(done.json["trace"])).verdict == "drift"


def test_identical_services_give_no_drift_list_their_noise_and_propose_nothing(
    open_warrant, services
):
    with serve("baseline") as twin:
        report = open_warrant("demo").run(drift(services[0], twin))
    assert (report.verdict, report.writes, report.checks[0].state) == ("no_drift", (), "pass")
    assert report.details["ignored"] == {"checkout_paid": ["id", "request_id", "tags[]"]}


def test_a_dead_or_a_wrong_server_is_inconclusive(open_warrant, services):
    with socket.socket() as closed, serve_routes({}) as wrong:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{closed.getsockname()[1]}"
        warrant = open_warrant("demo")
        for pair in ((services[0], dead), (dead, services[1]), (wrong, wrong)):
            report = warrant.run(drift(*pair))
            assert (report.verdict, report.exit_status, report.writes) == ("inconclusive", 3, ())


@pytest.mark.parametrize(
    "goal",
    [
        "does checkout_api drift between {0} and {1}? Use {2}",
        "compare the changed checkout_api at {1} with the baseline {0}, workflows in {2}",
    ],
)
def test_a_goal_in_plain_words_reaches_the_same_result(cli, services, goal):
    goal = goal.format(*services, WORKFLOWS)
    assert "--allow-writes" in cli("run", goal, "--catalog", "demo").stderr
    [found] = cli("run", goal, "--catalog", "demo", "--allow-writes", "--json").json["details"][
        "drifts"
    ]
    assert found["routes"]["changed"] == ["checkout", "retry"]


def test_the_catalog_alone_changes_which_workflow_is_run(open_warrant, catalog, services):
    def chosen(*parts):
        report = open_warrant(catalog(*parts)).run(drift(*services))
        best = report.details["ranking"][0]
        return (best["name"], best["score"]), report.verdict

    critical = m.dataset(OTHER, upstreams=[API], tags=["critical"])
    assert chosen(SHOP, critical) == (("checkout_paid", 50), "drift")
    assert chosen(m.dataset(API, {"id": "string", "status": "string"}), critical) == (
        ("browse", 30),
        "no_drift",
    )


def test_the_incident_is_found_on_the_third_page_reused_and_told_from_a_duplicate(
    open_warrant, catalog, services, monkeypatch
):
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    newer = [m.incident(f"urn:li:incident:{n}", API, created=9 * 10**12) for n in range(4)]
    source = catalog(SHOP, *newer)
    warrant = open_warrant(source)
    first = warrant.approve(warrant.run(drift(*services)).run)
    incident, [found] = first.writes[-1], first.details["drifts"]
    assert (incident.state, "unsupported" in incident.detail) == ("applied", True)
    for fact in (found["id"], found["fingerprint"], API, "checkout_paid", "checkout → retry"):
        assert fact in incident.value["description"]

    [copy] = m.incident("urn:li:incident:copy", API)
    copy["aspect"]["json"]["description"] = f"By hand: {found['id']}"
    m.write_catalog(Path(source), SHOP, *newer, [copy])
    again = warrant.approve(warrant.run(drift(*services)).run).writes[-1]
    assert (again.urn, again.state, "incident:copy is a duplicate" in again.detail) == (
        incident.urn,
        "skipped",
        True,
    )


def test_request_values_can_come_from_generated_rows(open_warrant, catalog, tmp_path):
    step = {"name": "get", "request": {"path": "/products/{colour}"}}
    flow = {
        "name": "a",
        "assets": [API],
        "fixtures": {"colour": "products.colour"},
        "steps": [step],
    }
    (tmp_path / "flows.yml").write_text(yaml.safe_dump({"workflows": [flow]}))
    products = m.dataset(
        OTHER, {"colour": "string"}, column_descriptions={"colour": "One of: teal, puce."}
    )
    with serve_routes({"GET /products/(teal|puce)": {}}) as url:
        assert (
            open_warrant(catalog(SHOP, products)).run(drift(url, url, "flows.yml")).verdict
            == "no_drift"
        )


def run(steps, old, new=None, **workflow):
    """Run against two mocked origins. respx fails the test if any other is called."""
    flow = Workflow.model_validate({"name": "a", "steps": steps} | workflow)
    with respx.mock(assert_all_called=False) as router:
        router.route(url__startswith=OLD).mock(side_effect=old)
        router.route(url__startswith=NEW).mock(side_effect=new or old)
        trips = runner.run_workflow(flow, OLD, NEW, {})
    return compare(flow, trips), trips


def answering(*bodies, status=200):
    """Give each body in turn, and then the last for ever."""
    waiting = list(bodies)
    return lambda request: httpx.Response(
        status, json=waiting.pop(0) if len(waiting) > 1 else waiting[0]
    )


GET = [{"name": "get", "request": {"path": "/"}}]
A, B = {"n": "a", "p": 1}, {"n": "b", "p": 2}


@pytest.mark.parametrize(
    ("baselines", "changed", "result"),
    [
        ([{"total": 5}], {"total": 5.0}, "no_drift"),
        ([{"total": 5}], {"total": 6}, "drift"),
        ([{"total": 1}], {"total": True}, "drift"),
        ([{"total": 5}], {"total": 5, "extra": None}, "drift"),
        ([{"id": 1}, {"id": 2}], {"id": 3}, "no_drift"),
        ([{"id": 1}, {"id": 2}], {"id": "3"}, "drift"),
        ([{"id": 1}, {"id": 2}], {"key": 3}, "drift"),
        ([[1, 2]] * 4 + [[2, 1]], [2, 1], "no_drift"),
        ([[1, 2]], [2, 1], "drift"),
        ([[1, 2], [2, 1]], [1, 3], "drift"),
        ([[A, B], [B, A]], [A | {"p": 2}, B | {"p": 1}], "drift"),
        ([{"meta": {"host": "a"}}], {"meta": {"host": 1}}, "no_drift"),
        ([{f"k{n}": 1} for n in range(11)], {"k": 1}, "inconclusive"),
    ],
)
def test_noise_is_ignored_and_a_real_change_is_not(baselines, changed, result):
    assert (
        run(GET, answering(*baselines), answering(changed), ignore=["*.host"])[0].result == result
    )


def test_baselines_that_take_different_routes_are_inconclusive():
    steps = [GET[0] | {"next": [{"when": "ok", "goto": "more"}]}, GET[0] | {"name": "more"}]
    found, _ = run(steps, answering({"ok": False}, {"ok": True}), answering({"ok": False}))
    assert (found.result, "different routes" in found.reason) == ("inconclusive", True)


def test_only_the_two_origins_are_called():
    paths = []

    def service(request):
        paths.append(request.url.raw_path)
        if request.url.path == "/":
            return httpx.Response(200, json={"next": "@third.example/../x"})
        return httpx.Response(302, headers={"Location": "https://third.example/"})

    first = GET[0] | {"extract": {"next": "next"}, "next": [{"goto": "follow"}]}
    found, _ = run(
        [first, {"name": "follow", "request": {"path": "/{next}"}, "expect": [302]}], service
    )
    assert (found.result, paths[1]) == ("no_drift", b"/%40third.example%2F..%2Fx")


def test_secrets_are_sent_and_never_kept(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "planted-4711")

    def echo(request):
        assert request.headers["Authorization"] == "Bearer planted-4711"
        return httpx.Response(
            200,
            json={
                "seen": "key planted-4711",
                "access_token": "issued-0815",
                "again": ["issued-0815"],
                "credentials": {"keys": ["nested-0815"]},
                "link": "/file?access_token=other-0815&page=2",
            },
        )

    kept = repr(run(GET, echo, auth={"env": "SHOP_KEY"})[1])
    assert "4711" not in kept
    assert "0815" not in kept
    with pytest.raises(InputError, match="Warrant's own"):
        run(GET, echo, auth={"env": "DATAHUB_GMS_TOKEN"})


def test_a_credential_typed_into_the_file_is_sent_and_not_traced(open_warrant, catalog, tmp_path):
    step = {"name": "in", "request": {"path": "/", "json": {"password": "typed-4711"}}}
    flow = {"name": "a", "assets": [API], "headers": {"Authorization": "Bearer typed-0815"}}
    (tmp_path / "flows.yml").write_text(yaml.safe_dump({"workflows": [flow | {"steps": [step]}]}))
    with respx.mock as router:
        sent = router.route(host__regex="example").respond(json={"seen": "typed-0815"})
        router.route(host="127.0.0.1").pass_through()
        report = open_warrant(catalog(SHOP)).run(drift(OLD, NEW, "flows.yml"))
        assert b"typed-4711" in sent.calls.last.request.content
    assert replay(Path(report.trace)).verdict == "no_drift"
    assert files_holding(tmp_path / "home", "typed-") == []


def test_a_link_to_the_service_itself_is_no_drift():
    def service(request):
        return httpx.Response(200, json={"next": f"https://{request.url.host}/orders?page=2"})

    assert run(GET, service)[0].result == "no_drift"
    assert run(GET, service, answering({"next": f"{NEW}/orders?page=3"}))[0].result == "drift"


def test_request_values_are_sent_as_they_were_typed():
    typed = "{country: NO, zip: 01234, at: 12:30, n: 2, price: 1.5, gift: true}"
    [*_, checkout] = sorted(
        parse_workflows(WORKFLOWS.read_text().replace("{sku: A1}", typed), "flows.yml").workflows,
        key=lambda workflow: workflow.name,
    )
    expected = {"country": "NO", "zip": "01234", "at": "12:30", "n": 2, "price": 1.5, "gift": True}
    assert checkout.steps[0].request.body == expected


def test_polling_retries_and_assertions():
    step = GET[0] | {"poll": {"until": "done", "every": 0}, "retries": 1, "assert": ["total > `0`"]}
    failures = [httpx.Response(503)]
    slow = answering({"done": False}, {"done": True, "total": 1})
    steady = answering({"done": True, "total": 1})
    assert (
        run([step], steady, lambda r: failures.pop() if failures else slow(r))[0].result
        == "no_drift"
    )
    found, _ = run([step], steady, answering({"done": True, "total": 0}), ignore=["total"])
    assert found.divergence.failed == ("total > `0`",)
    assert run([step], answering({"done": False, "total": 1}))[0].result == "inconclusive"


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lambda request: httpx.Response(200, content=b"x" * 2**21), "over 1 MiB"),
        (lambda request: httpx.Response(200, content=b"[" * 200 + b"]" * 200), "nested"),
        (lambda request: httpx.Response(302, headers={"Location": "/"}), "without end"),
        (httpx.ReadTimeout, "timed out"),
        (answering({}, status=503), "answered 503"),
    ],
)
def test_what_passes_a_bound_is_inconclusive(changed, cause):
    found, _ = run(GET, answering({}), changed)
    assert (found.result, cause in found.reason) == ("inconclusive", True)


def test_a_client_that_goes_round_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(runner, "MAX_STEPS", 5)
    steps = [GET[0] | {"next": [{"when": "again", "goto": "get"}]}]
    found, trips = run(steps, answering({}), answering({"again": True}))
    assert (found.result, len(trips.changed.answers)) == ("drift", 5)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("goto: retry", "goto: retyr", "line 17: there is no step `retyr`"),
        ("{order}", "{oder}", "line 19: nothing sets or extracts `oder`"),
        ("extract:", "next: []\n        extract:", "line 16: `next` is given twice"),
        ("extract:", "extrakt:", "line 14: `extrakt`: no such key"),
        ("status == 'paid'", "status = 'paid'", "line 16: `when`: .* is not JMESPath"),
        ("path: /checkout", "path: //elsewhere", "line 13: `path`: a path starts"),
        ("fields: [id, status]", "fields: [id, status", "line 11: not valid YAML"),
    ],
)
def test_a_bad_workflows_file_gives_the_line(old, new, error):
    with pytest.raises(InputError, match=error):
        parse_workflows(WORKFLOWS.read_text().replace(old, new), "flows.yml")
