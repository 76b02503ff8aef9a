import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from agent_graph.web.progress import report_progress
from agent_graph.web.site import MAX_RUNS_AT_ONCE

BAD_VALUES = "orders.coupon has bad values"


def chatting(site):
    def say(line):
        *steps, last = map(json.loads, site.post("/chat", line=line).iter_lines())
        say.steps = [each["step"] for each in steps]
        return last["reply"]

    return say


def test_a_run_is_started_answered_listed_and_shown(site):
    token = site.add_user("asker")
    asked = site.post("/v1/runs", token, goal="who owns payments")
    address = asked.headers["location"]
    choice = asked.json()["plan"]["candidates"][1]
    answered = site.post(f"{address}/answer", token, answer=choice).json()
    assert (answered["verdict"], answered["plan"]["datasets"]) == ("answered", [choice])
    assert site.get(address).json() == answered
    assert site.post(f"{address}/answer", token, answer=choice).status_code == 409
    (listed,) = site.get("/v1/runs").json()["runs"]
    assert (listed["run"], listed["user"], listed["origin"]) == (answered["run"], "asker", "local")


def test_names_reach_the_policy_and_the_digest_is_checked(serve, tmp_path):
    (tmp_path / "policy.toml").write_text("[approval]\nsecond_person = true\n")
    site = serve("demo", policy=tmp_path / "policy.toml")
    first, second = (site.add_user(name, approver=True) for name in ("first", "second"))
    report = site.start(BAD_VALUES, first)
    address = f"/v1/runs/{report['run']}"
    own = site.post(f"{address}/approve", first, digest=report["digest"])
    assert (own.status_code, "first made the request" in own.json()["message"]) == (409, True)
    assert site.post(f"{address}/approve", second).status_code == 400
    for digest in ("", "0" * 64):
        assert site.post(f"{address}/approve", second, digest=digest).status_code == 409
    approved = site.post(f"{address}/approve", second, digest=report["digest"]).json()
    assert approved["approval"]["by"] == "second"
    assert {write["state"] for write in approved["writes"]} == {"applied"}
    assert site.post(f"{address}/reject", second).status_code == 409
    assert site.post(f"{address}/undo", first).json()["approval"]["state"] == "undone"


def test_bad_input_gets_one_line(site):
    as_json = {"Content-Type": "application/json"}
    answers = [
        (400, site.post("/v1/runs", goal=" ")),
        (400, site.post("/v1/runs", goal="x" * 4001)),
        (400, site.get("/v1/runs?limit=0")),
        (404, site.get("/v1/runs/nothing")),
        (404, site.get("/v1/runs/%00")),
        (404, site.get("/docs")),
        (405, site.send("PUT", "/v1/runs")),
    ]
    for body in (
        b"{",
        b"\xff",
        b"[" * 100_000,
        rb'{"goal": "\ud800"}',
        rb'{"\ud800": 1, "goal": "x"}',
    ):
        answers.append((400, site.send("POST", "/v1/runs", headers=as_json, content=body)))
    for status, answer in answers:
        assert answer.status_code == status, answer.text
        assert 0 < len(answer.json()["error"]["message"]) < 200


def test_the_description_names_the_api_and_its_token(site):
    paths = site.get("/openapi.json").json()["paths"]
    assert paths["/v1/runs/{run}/approve"]["post"]["security"] == [{"HTTPBearer": []}]
    assert "/chat" not in paths


def test_in_chat_only_the_literal_command_approves(site):
    say = chatting(site)
    say(BAD_VALUES)
    run = site.warrant.show("last").run
    assert "Searching the catalog" in say.steps
    for words in ("approve", "yes, /approve it"):
        say(words)
    assert site.warrant.show(run).approval.state == "pending"
    approved = say("/approve")  # Neither line was a result, so it means the one last shown.
    assert "Approved by tester" in approved
    assert run in approved
    assert f"/runs/{run}" in say("/runs")
    assert "/reject" in say("/help")


def test_a_doubtful_reading_is_confirmed_by_a_button(site):
    reply = chatting(site)("change status to state in orders")
    assert 'data-answer="yes"' in reply
    assert 'data-answer="no"' in reply


def test_each_request_hears_its_own_steps_at_once_and_one_too_many_is_refused(site, monkeypatch):
    heard, may_finish = threading.Barrier(MAX_RUNS_AT_ONCE + 1), threading.Event()
    run = site.warrant.run

    def held(request, by):
        report_progress(request.goal)
        may_finish.wait(30)
        return run(request, by=by)

    def listen(goal):
        asked = {"json": {"line": goal}, "headers": {"Authorization": f"Bearer {tokens[goal]}"}}
        with httpx.stream(
            "POST", f"{site.url}/chat", trust_env=False, timeout=60, **asked
        ) as answer:
            lines = map(json.loads, answer.iter_lines())
            first = next(lines)
            heard.wait(30)
            return first, *lines

    monkeypatch.setattr(site.warrant, "run", held)
    goals = [f"who owns orders{'?' * n}" for n in range(MAX_RUNS_AT_ONCE)]
    tokens = {goal: site.add_user(f"user{place}") for place, goal in enumerate(goals)}
    with ThreadPoolExecutor(MAX_RUNS_AT_ONCE) as pool:
        streams = pool.map(listen, goals)
        heard.wait(30)
        for answer in (site.post("/v1/runs", goal=goals[0]), site.post("/chat", line=goals[0])):
            assert (answer.status_code, answer.headers["retry-after"]) == (429, "5")
        assert site.get("/v1/runs").status_code == 200
        may_finish.set()
        for goal, (*steps, last) in zip(goals, streams, strict=True):
            assert [each["step"] for each in steps if each["step"] in goals] == [goal]
            assert "is owned by" in last["reply"]
    assert site.start(goals[0])["verdict"] == "answered"
