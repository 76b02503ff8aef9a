"""Delivery, with real Git, a bare repository as the remote, and GitHub's API simulated."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import respx

from agent_graph.adapters import delivery
from agent_graph.adapters.dbt import DbtResult
from agent_graph.adapters.dbt_project import write_texts
from agent_graph.adapters.delivery import Parcel, deliver_parcel
from agent_graph.adapters.delivery_text import Description, describe
from agent_graph.adapters.github import repository_of
from agent_graph.adapters.output import write_manifest
from agent_graph.config.settings import Settings
from agent_graph.jobs import change_package, job_named
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Delivery
from guards.core.case import Judgement
from guards.core.errors import InputError, WarrantError
from guards.core.manifest import Artifact, Package
from guards.core.plan import Plan
from guards.core.verdict import Check, Verdict
from tests.support.runs import change

API = "https://github.test/api/v3"
ORIGIN = "https://github.test/acme/shop.git"
TOKEN = "token-of-the-test"
FILES = {"README.md": "Read me\r\n", "models/a.sql": "select 1\n"}


def git(folder, *arguments):
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def branches(folder):
    return git(folder, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "More")


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def repo(tmp_path, remote):
    folder = tmp_path / "repo"
    git(tmp_path, "init", "-q", "-b", "main", "repo")
    write_texts(folder, {"README.md": "Ours\n"})
    commit_all(folder)
    git(folder, "remote", "add", "origin", ORIGIN)
    git(folder, "config", f"url.{remote}.insteadOf", ORIGIN)
    git(folder, "push", "-q", "origin", "main")
    return folder


@pytest.fixture
def deliver(tmp_path, repo):
    def run(files=FILES, out=tmp_path / "out", token=TOKEN, **options):
        settings = Settings(home=tmp_path / "home", github_token=token, github_api_url=API)
        write_texts(out, files)
        artifacts = write_manifest(out, "fixtures", Package(dict.fromkeys(files, ())))
        parcel = Parcel(out, artifacts, Description("Add files", "Body\n"))
        return deliver_parcel(parcel, Delivery(git_repo="repo", **options), tmp_path, settings)

    return run


class GitHub:
    def __init__(self, remote):
        self.remote, self.pulls, self.sent, self.fault = remote, [], [], None

    def __call__(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return httpx.Response(401, json={"message": "Bad credentials"})
        if request.method == "GET":
            head = request.url.params["head"]
            return httpx.Response(200, json=[p for p in self.pulls if p["head"]["label"] == head])
        fault, self.fault = self.fault, None
        if fault == "down":
            return httpx.Response(502, text="Bad gateway")
        self.sent.append(request)
        head = json.loads(request.content)["head"]
        if head not in branches(self.remote):
            return httpx.Response(422, json={"errors": [{"field": "head", "code": "invalid"}]})
        url = f"https://github.test/acme/shop/pull/{len(self.pulls) + 1}"
        about = {"ref": head, "label": f"acme:{head}"}
        self.pulls.append({"html_url": url, "state": "open", "head": about})
        if fault == "lost reply":
            raise httpx.ReadTimeout("timed out")
        return httpx.Response(201, json=self.pulls[-1])


@pytest.fixture
def github(remote):
    simulator = GitHub(remote)
    with respx.mock(assert_all_called=False) as router:
        router.route(host="github.test", path="/api/v3/repos/acme/shop/pulls").mock(
            side_effect=simulator
        )
        yield simulator


def test_files_reach_a_new_branch_and_nothing_else_moves(deliver, repo, remote):
    def checkout():
        names = sorted(path.name for path in repo.iterdir())
        return names, (repo / ".git/index").read_bytes(), git(repo, "rev-parse", "HEAD")

    before = checkout()
    receipt = deliver(path="db/change")
    assert checkout() == before
    assert git(repo, "branch", "--show-current") == "main"
    assert git(repo, "rev-parse", receipt["branch"]) == receipt["commit"]
    assert branches(remote) == ["main"]
    git(repo, "checkout", "-q", receipt["branch"])
    assert (repo / "db/change/README.md").read_bytes() == b"Read me\r\n"
    assert (repo / "README.md").read_text() == "Ours\n"


def test_the_bundle_needs_no_token_and_its_patch_gives_the_commit(deliver, repo):
    receipt = deliver(token=None)
    bundle = Path(receipt["bundle"])
    assert (bundle / "title.txt").read_text() + (
        bundle / "body.md"
    ).read_text() == "Add files\nBody\n"
    git(repo, "apply", "--index", "--whitespace=nowarn", bundle / "change.patch")
    assert git(repo, "write-tree") == git(repo, "rev-parse", f"{receipt['commit']}^{{tree}}")


def test_a_repeat_after_a_crash_makes_no_second_commit(deliver, repo, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(delivery, "_write_bundle", None)
        with pytest.raises(TypeError):
            deliver()
    first = git(repo, "rev-parse", branches(repo)[1])
    write_texts(repo, {"later.txt": "main moves on\n"})
    commit_all(repo)
    assert deliver()["commit"] == first
    assert len(branches(repo)) == 2


def test_racing_runs_agree_on_one_commit(deliver, repo, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda n: deliver(out=tmp_path / f"out{n}"), range(4)))
    assert {each["commit"] for each in receipts} == {git(repo, "rev-parse", branches(repo)[1])}


def test_a_branch_of_that_name_with_other_content_is_left_alone(deliver, repo):
    branch = deliver()["branch"]
    git(repo, "branch", "-f", branch, "main")
    with pytest.raises(InputError, match="exists, without these files"):
        deliver()


def test_a_new_package_replaces_an_earlier_one(deliver, repo):
    git(repo, "merge", "-q", deliver(path="p")["branch"])
    branch = deliver({"README.md": "New\n"}, path="p")["branch"]
    names = git(repo, "ls-tree", "-r", "--name-only", branch).split()
    assert names == ["README.md", "p/README.md", "p/manifest.json"]


def test_files_that_are_merged_already_make_no_branch(deliver, repo):
    branch = deliver()["branch"]
    git(repo, "merge", "-q", branch)
    git(repo, "branch", "-qd", branch)
    assert "branch" not in deliver()
    assert branches(repo) == ["main"]


@pytest.mark.parametrize("name", ["README.md", "untracked.txt", "out-of-scope/x"])
def test_a_dirty_repository_is_refused(deliver, repo, name):
    write_texts(repo, {name: "work in progress\n"})
    with pytest.raises(InputError, match="uncommitted changes"):
        deliver(out=repo / "out")
    assert branches(repo) == ["main"]


def test_the_runs_own_folder_is_no_dirt_and_does_not_block_a_checkout(deliver, repo):
    git(repo, "checkout", "-q", deliver(out=repo / "out")["branch"])


@pytest.mark.parametrize(
    "path", ["..", "a/../../b", "/", ".git", "a/.GIT/hooks", "link/a", ".", "README.md/a"]
)
def test_a_destination_outside_or_over_the_users_files_is_refused(deliver, repo, tmp_path, path):
    (repo / "link").symlink_to(tmp_path)
    commit_all(repo)
    with pytest.raises(InputError, match="another --git-path"):
        deliver(path=path)
    assert branches(repo) == ["main"]


def test_a_dry_run_sends_nothing_and_shows_what_open_sends(deliver, remote, github):
    shown = deliver(pull_request="dry-run", token=None)["dry_run"]["request"]
    assert (branches(remote), github.sent) == (["main"], [])
    deliver(pull_request="open")
    (sent,) = github.sent
    assert (sent.method, str(sent.url)) == (shown["method"], shown["url"])
    assert json.loads(sent.content) == shown["json"]
    assert (shown["json"]["draft"], shown["json"]["base"]) == (True, "main")


@pytest.mark.parametrize("fault", [None, "lost reply", "down"])
def test_there_is_one_pull_request_however_it_goes(deliver, remote, github, fault):
    github.fault = fault
    if fault == "down":
        with pytest.raises(WarrantError, match=r"on the local branch.*502"):
            deliver(pull_request="open")
    first, second = deliver(pull_request="open"), deliver(pull_request="open")
    assert first == second
    assert [pull["html_url"] for pull in github.pulls] == [first["pull_request"]]
    assert git(remote, "rev-parse", first["branch"]) == first["commit"]


@pytest.mark.parametrize(("token", "said"), [(None, "needs GITHUB_TOKEN"), ("stale", "401")])
def test_nothing_is_pushed_without_a_good_token(deliver, remote, github, token, said):
    with pytest.raises(InputError, match=said):
        deliver(pull_request="open", token=token)
    assert branches(remote) == ["main"]


def test_a_repository_that_has_moved_is_said(deliver, remote):
    with respx.mock() as router:
        router.get(host="github.test").respond(301, json={"message": "Moved Permanently"})
        with pytest.raises(InputError, match="point the remote `origin` at its new address"):
            deliver(pull_request="open")
    assert branches(remote) == ["main"]


def test_the_users_unpushed_commits_are_not_published(deliver, repo, remote, github):
    write_texts(repo, {"private.txt": "not yet\n"})
    commit_all(repo)
    with pytest.raises(InputError, match="would publish commits"):
        deliver(pull_request="open")
    assert branches(remote) == ["main"]


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://x:y@github.com/acme/shop/",
        "ssh://github.com/acme/shop",
    ],
)
def test_the_repository_is_read_from_the_remote(url):
    assert repository_of(url, "https://api.github.com") == ("acme", "shop")


@pytest.mark.parametrize("url", [None, "https://gitlab.com/acme/shop.git"])
def test_another_host_is_not_taken_for_github(url):
    with pytest.raises(InputError, match="not a GitHub repository"):
        repository_of(url, "https://api.github.com")


def test_a_huge_body_stays_within_githubs_limit_and_shows_what_was_not_run():
    checks = [*[Check("c" * 900, "pass")] * 2000, Check("warehouse", "not_run")]
    judgement = Judgement(Verdict("pass", "verified"), "@" * 99_999)
    body = describe(Plan(job="fixtures"), judgement, checks, [Artifact("p" * 900, "")] * 2000).body
    assert len(body) < 65_536
    assert "**not run**: warehouse" in body


def test_a_run_delivers_any_jobs_files_and_replays_without_git(cli, repo):
    arguments = ("shop.products", "--rows", "3", "--catalog", "demo", "--json")
    report = cli("fixtures", *arguments, "--git-repo", repo, "--git-path", "data").json
    listed = git(repo, "ls-tree", "-r", "--name-only", report["delivery"]["branch"], "data").split()
    assert listed == sorted(f"data/{artifact['path']}" for artifact in report["artifacts"])
    repo.rename(repo.with_name("moved"))
    assert replay(Path(report["trace"])).delivery == report["delivery"]


@pytest.mark.parametrize(
    ("out", "options", "said"),
    [
        ("out", {"git_repo": "nowhere"}, "not a Git checkout"),
        ("out", {"git_repo": "repo", "path": ".."}, "another --git-path"),
        ("out", {"git_repo": "repo", "pull_request": "open"}, "needs GITHUB_TOKEN"),
        ("repo/README.md/out", None, "is not a folder"),
        ("repo", None, "is not as Warrant wrote it"),
    ],
)
def test_a_bad_destination_is_found_before_the_proof_and_replays(
    open_warrant, repo, monkeypatch, out, options, said
):
    monkeypatch.setattr(type(job_named("change")), "prove", lambda *_: pytest.fail("it was proved"))
    request = change("shop.customers", "legacy_code", out=out, delivery=options)
    report = open_warrant("demo", github_api_url=API).run(request)
    assert (report.exit_status, report.artifacts) == (2, ())
    assert said in report.message
    assert replay(Path(report.trace)).error == report.error


def test_nothing_is_delivered_after_a_failed_check(open_warrant, repo, monkeypatch):
    monkeypatch.setattr(change_package, "dbt_build", lambda _: DbtResult("fail", "broken"))
    request = change("shop.orders", "coupon", out="out", delivery=Delivery(git_repo="repo"))
    report = open_warrant("demo").run(request)
    assert report.artifacts
    assert (report.delivery, branches(repo)) == (None, ["main"])
