import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
import respx
import yaml
from markdown_it import MarkdownIt

from agent_graph.adapters.output import write_texts
from agent_graph.cli.github_actions import comment
from agent_graph.config.settings import Settings
from agent_graph.views.gate import exit_status
from agent_graph.views.github import annotations, markdown
from agent_graph.views.junit import junit
from agent_graph.views.report import Report
from agent_graph.views.several import gate_report
from guards.core.verdict import Finding

ROOT = Path(__file__).parents[4]
ACTION = ROOT / ".github" / "actions" / "check" / "action.yml"
API = "https://github.test"
ODD = "</td><b>x</b> @all [a](b) www.example.com 100%\n::error::y\x1b[31m"


def result(outcome="block", consumers=("orders",), path="models/a.sql"):
    findings = [Finding("breaking-lineage", "", name, "block") for name in consumers]
    message = f"{len(findings)} exposed."
    return Report(outcome=outcome, message=message, findings=findings, details={"path": path})


def gate(*results):
    details = {"compared_with": "main", "has_project": True, "paths": []}
    return gate_report(Report(outcome="pass", details=details), results, None)


@pytest.mark.parametrize(
    ("outcomes", "statuses"),
    [
        ((), (0, 0, 0)),
        (("pass", "review"), (3, 0, 0)),
        (("review", "block", "pass"), (1, 1, 0)),
        (("block", "error"), (2, 2, 2)),
    ],
)
def test_the_worst_outcome_is_softened_but_never_an_error(outcomes, statuses):
    report = gate(*map(result, outcomes))
    assert tuple(exit_status(report, each) for each in ("review", "block", "never")) == statuses


@pytest.mark.parametrize("name", [ODD, ODD.replace("www.", "")])
def test_catalog_text_stays_text(name):
    report = gate(result(consumers=[name], path="a,b:c.sql"))
    (line,) = annotations(report)
    assert line.startswith("::error file=a%2Cb%3Ac.sql,")
    assert line.isprintable()
    assert "100%25" in line
    failure = ElementTree.fromstring(junit(report, "block")).find(".//failure")
    assert "</td><b>x</b>" in failure.text
    html = MarkdownIt().render(markdown(report, 10_000))
    assert "&lt;b&gt;x" in html
    assert "<a " not in html


def test_a_forgiven_result_is_skipped_in_junit_and_not_passed():
    suite = ElementTree.fromstring(junit(gate(result("review"), result("pass")), "block"))[0]
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["2", "0", "1"]


@pytest.fixture
def comments(monkeypatch):
    """A pull request with 150 comments, one of which quotes Warrant's."""
    stored = [{"id": n, "body": "> <!-- warrant-check"} for n in range(150)]

    def page(request):
        size, number = (int(request.url.params[key]) for key in ("per_page", "page"))
        return httpx.Response(200, json=stored[size * (number - 1) : size * number])

    def write(request, id=None):
        body = json.loads(request.content)
        if len(body["body"]) > 65_536:
            return httpx.Response(422, json={"message": "Body is too long"})
        stored[int(id)].update(body) if id else stored.append({"id": len(stored)} | body)
        return httpx.Response(200, json={})

    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/shop")
    monkeypatch.setenv("GITHUB_SERVER_URL", API)
    monkeypatch.setenv("GITHUB_RUN_ID", "9")
    with respx.mock(base_url=f"{API}/repos/acme/shop/issues", assert_all_called=False) as github:
        github.get("/7/comments").mock(side_effect=page)
        github.post("/7/comments").mock(side_effect=write)
        github.patch(path__regex=r"/comments/(?P<id>\d+)").mock(side_effect=write)
        yield stored


def post(report, project="."):
    comment(report, 7, project, Settings(github_token="token", github_api_url=API))


def test_each_project_keeps_one_comment_which_is_short_when_clean(comments):
    post(gate(result()))
    post(gate(result()), "other")
    post(gate(result("pass")))
    ours, other = (each["body"].splitlines()[1:] for each in comments[150:])
    assert ours == ["### Warrant: low risk", "", "1 result against main: 1 passed."]
    assert other[0] == "### Warrant: blocked"


@pytest.mark.parametrize(("results", "consumers"), [(1, 2000), (2000, 1)])
def test_a_huge_comment_keeps_its_verdict_totals_and_link(comments, results, consumers):
    names = [f"{'é_' * 150}{n}" for n in range(consumers)]
    post(gate(*[result(consumers=names)] * results))
    body = comments[150]["body"]
    assert body.splitlines()[1] == "### Warrant: blocked"
    assert f"{results:,} blocked" in body
    assert f"{consumers} exposed" in body
    assert f"{API}/acme/shop/actions/runs/9" in body


def test_the_action_and_the_hook_call_the_command_as_it_is(cli, tmp_path):
    step = yaml.safe_load(ACTION.read_text())["runs"]["steps"][-1]
    write_texts(tmp_path, {"warrant/bin/warrant": '#!/bin/sh\nprintf "%s\\n" "$@"'})
    (tmp_path / "warrant/bin/warrant").chmod(0o755)
    given = dict.fromkeys(step["env"], "1") | {"FAIL_ON": "block", "CATALOG": "a b; c"}
    environment = os.environ | given | {"RUNNER_TEMP": str(tmp_path)}
    called = subprocess.check_output(["bash", "-e", "-c", step["run"]], env=environment, text=True)
    assert "--catalog=a b; c" in called.splitlines()
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    commands = (called.splitlines(), hook["entry"].split()[1:])
    codes = [cli(*arguments, "--json").json["error"]["code"] for arguments in commands]
    assert codes == ["bad_input", "no_catalog"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_the_action_and_the_documented_workflow(tmp_path):
    documented = (ROOT / "docs" / "gate.md").read_text().split("```yaml\n")[1].split("```")[0]
    action = yaml.safe_load(ACTION.read_text())
    # actionlint checks the steps of workflows only, so the action's are also given as one.
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    inlined = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"check": job}}
    files = {
        ".git/HEAD": "",
        ".github/actions/check/action.yml": ACTION.read_text(),
        ".github/workflows/a.yml": documented.replace("OWNER/warrant/", "./").replace("@REF", ""),
        ".github/workflows/b.yml": yaml.safe_dump(inlined),
    }
    write_texts(tmp_path, files)
    linted = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
    assert (linted.returncode, linted.stdout) == (0, "")
