import socket
from pathlib import Path

import pytest

from agent_graph.runtime.request import Request

SQL = "select order_id from shop.orders\n"


def files_outside_home(tmp_path):
    found = (path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file())
    # DataHub's SDK keeps a file of its own in the user's folder, which here is this one.
    return {str(path) for path in found if path.parts[0] not in ("home", ".datahub")}


def test_a_request_has_no_field_for_a_path_or_a_url(site):
    for field in (
        {"out": "stolen"},
        {"inputs": {"project_dir": "."}},
        {"delivery": {"git_repo": "."}},
        {"plan": {"job": "lease"}},
        {"catalog": "other.json"},
    ):
        answer = site.post("/v1/runs", goal="can I drop orders.coupon?", **field)
        assert answer.status_code == 400
        assert f"body.{next(iter(field))}" in answer.json()["message"]
    assert not site.warrant.runs()


def test_a_file_in_a_goal_is_not_read_or_leased(site, tmp_path):
    (tmp_path / "report.sql").write_text(SQL)
    take, verify = "take a lease on report.sql", f"is the lease of {tmp_path}/report.sql valid?"
    assert site.start(take)["error"]["code"] == "forbidden"
    assert files_outside_home(tmp_path) == {"report.sql"}
    # The same words do reach the file from the command line.
    assert site.warrant.run(Request(goal=take)).artifacts
    assert site.warrant.run(Request(goal=verify)).verdict == "valid"
    assert site.start(verify)["error"]["code"] == "forbidden"
    assert "opens no file" in site.post("/chat", line=verify).text
    # An answer that names the job is a new goal, which has none of the earlier one's words.
    asked = site.start("hmm report.sql")["run"]
    answered = site.post(f"/v1/runs/{asked}/answer", answer="verify my leases").json()
    assert "report.sql" not in answered["plan"].get("leases", ())


def test_a_url_in_a_goal_or_an_answer_is_not_called(site, tmp_path):
    workflows = Path(__file__).parents[2] / "agent_graph/demo/workflows.yml"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        goal = f"check orders for drift with {workflows} on baseline {url}/a and changed {url}/b"
        assert site.warrant.plan(Request(goal=goal))["job"] == "drift"
        assert site.start(goal)["error"]["code"] == "forbidden"

        asked = site.start("who owns payments")
        answered = site.post(f"/v1/runs/{asked['run']}/answer", answer=goal).json()
        assert (answered["plan"]["job"], answered["outcome"]) == ("drift", "error")

        cited = site.start(f"orders.coupon has bad values, see {url}/ticket")
        assert cited["verdict"] == "quarantine"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_urn_cannot_choose_the_path_that_datahub_is_asked_at(site):
    words = "who owns `urn:li:../../other?x:name`"
    asked = site.start("who owns payments")["run"]
    for answer in (
        site.post("/v1/runs", goal=words),
        site.post(f"/v1/runs/{asked}/answer", answer=words),
    ):
        assert (answer.json()["outcome"], "one word" in answer.json()["message"]) == ("error", True)
    urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)"
    assert site.start(f"who owns {urn}")["verdict"] == "answered"


def test_a_page_cannot_hand_in_a_plan_or_its_sql_as_the_chat_s_memory(site):
    previous = {"job": "incident", "datasets": ["orders"], "rule": "coupon is not null"}
    answer = site.post("/chat", line="what about status?", dialogue={"previous": previous})
    assert "Do you mean" in answer.text or "could not tell what to do" in answer.text
    assert "incident" not in answer.text


def test_only_the_requester_answers_and_only_a_run_from_the_web(site):
    theirs = site.start("who owns payments", site.add_user("other"))["run"]
    from_terminal = site.warrant.run(Request(goal="who owns payments", out="mine")).run
    for run in (theirs, from_terminal):
        assert site.post(f"/v1/runs/{run}/answer", answer="1").status_code == 403
        site.post("/chat", line="1", dialogue={"waiting": run})
        assert site.warrant.show(run).outcome == "clarify"


def test_files_go_under_the_home_and_are_served_by_their_listed_name(site, tmp_path):
    first, second = (site.start("generate fixtures for customers") for _ in range(2))
    folder = Path(first["out"])
    assert folder.is_relative_to(tmp_path / "home")
    assert first["out"] != second["out"]
    assert files_outside_home(tmp_path) == set()

    def download(name, run=first["run"]):
        return site.get(f"/v1/runs/{run}/artifacts/{name}")

    assert download("customers.csv").content == (folder / "customers.csv").read_bytes()
    assert download("customers.csv").headers["content-disposition"].startswith("attachment")
    (folder / "unlisted.txt").write_text("x")
    (folder / "customers.csv").write_text("edited")
    for name in (
        "unlisted.txt",
        "customers.csv",
        "..%2F..%2Fledger.db",
        f"{tmp_path}/home/ledger.db",
    ):
        assert download(name).status_code == 404
    own = site.warrant.run(Request(goal="generate fixtures for customers"))
    assert download("customers.csv", own.run).status_code == 404


def test_fixtures_that_would_fill_the_disk_are_refused(site):
    goal = "generate 200k rows of test data for customers"
    asked = site.start("who owns payments")["run"]
    for answer in (
        site.post("/v1/runs", goal=goal),
        site.post(f"/v1/runs/{asked}/answer", answer=goal),
        site.post("/chat", line=goal),
    ):
        assert "up to 100,000 rows" in answer.text
