"""Leases through the whole graph, against the embedded catalog."""

import shutil
import socket
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from agent_graph.adapters.lease_files import find_leases
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.core.plan import Plan
from guards.core.urns import dataset_urn, field_urn
from tests.support import metadata as m
from tests.support.faults import failing, intercepted
from tests.support.runs import rules, verify_request

PEOPLE, REFUNDS = dataset_urn("postgres", "shop.people"), dataset_urn("postgres", "shop.refunds")
SHOP = m.dataset(PEOPLE, {"id": "INT", "phone": "TEXT", "note": "TEXT"}, owners=["crm"])
SQL = "select id,\n  phone\nfrom shop.people\n"
VERIFY = verify_request([])
NOW = datetime(2030, 1, 1, tzinfo=UTC)


def take(*files, datasets=()):
    return Request(plan=Plan(job="lease", datasets=datasets), inputs={"take": list(files)})


def edited_tag(urn, column):
    edit = {"fieldPath": column, "globalTags": m.tag_list(["PII"])}
    return m.aspect(urn, "editableSchemaMetadata", {"editableSchemaFieldInfo": [edit]})


@pytest.fixture
def shop(catalog):
    return catalog(SHOP)


@pytest.fixture
def taken(open_warrant, shop):
    Path("repo").mkdir()
    Path("repo/a.sql").write_bytes(SQL.encode())
    return open_warrant(shop, now=NOW).run(take("repo/a.sql"))


def test_a_lease_is_reported_portable_and_the_same_when_retaken(
    taken, open_warrant, shop, tmp_path
):
    lease = tmp_path / "repo/a.sql.lease.json"
    first = lease.read_text()
    assert (taken.warrant, taken.artifacts[0].path) == (str(lease), "repo/a.sql.lease.json")
    assert str(tmp_path) not in first
    later = open_warrant(shop, now=NOW.replace(day=2))
    later.run(Request(goal="take a lease on repo/a.sql"))
    moved = set(lease.read_text().splitlines()) - set(first.splitlines())
    assert {line.split('"')[1] for line in moved} == {"issued_at", "expires_at", "signature"}
    assert later.verify(str(lease)).verdict == "valid"

    Path("repo").rename("clone")
    for path in Path("clone").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    report = open_warrant(shop, home=tmp_path / "ci", now=NOW).run(VERIFY)
    assert report.verdict == "valid"
    assert {c.name: c.state for c in report.checks} == {"signature": "pass", "trust": "fail"}
    assert later.verify("clone/a.sql.lease.json").verdict == "valid"

    shutil.rmtree("clone")
    assert replay(Path(taken.trace)).artifacts == taken.artifacts
    assert replay(Path(report.trace)).verdict == "valid"
    assert find_leases(tmp_path) == []


def test_changes_in_every_store_are_seen_at_once(taken, open_warrant, shop, catalog):
    on_entity = m.aspect(field_urn(PEOPLE, "phone"), "globalTags", m.tag_list(["PII"]))
    changes = [
        (edited_tag(PEOPLE, "phone"), "unsafe_to_merge", "sensitive-label-added"),
        (on_entity, "unsafe_to_merge", "sensitive-label-added"),
        (m.common(PEOPLE, removed=True), "unsafe_to_merge", "dataset-removed"),
        (m.dataset(PEOPLE, upstreams=[REFUNDS]), "regenerate_required", "upstream-changed"),
        (m.dataset(REFUNDS, upstreams=[PEOPLE]), "valid", "downstream-changed"),
    ]
    for change, verdict, rule in changes:
        report = open_warrant(shop, catalog(change), now=NOW).run(VERIFY)
        assert (report.verdict, rules(report)) == (verdict, {rule})


def test_a_block_is_tagged_and_a_later_valid_result_takes_the_tag_off(
    taken, open_warrant, shop, catalog
):
    warrant = open_warrant(shop, catalog(edited_tag(PEOPLE, "phone")), now=NOW)
    blocked = warrant.run(Request(goal="verify the leases on people"))
    applied = [(write.kind, write.state) for write in warrant.approve(blocked.run).writes]
    assert applied == [(kind, "applied") for kind in ("tag_definition", "document", "tag")]
    warrant.run(take("repo/a.sql"))
    valid = warrant.run(VERIFY)
    assert (valid.verdict, valid.findings) == ("valid", ())
    assert [write.kind for write in warrant.approve(valid.run).writes] == [
        "document",
        "tag_removal",
    ]
    assert warrant.run(VERIFY).writes == ()
    warrant.revoke("repo/a.sql.lease.json", "taken by mistake")
    assert rules(warrant.run(VERIFY)) == {"lease-invalid"}


def test_an_outage_is_never_a_pass(taken, cli, shop):
    with intercepted(lambda *_: httpx.Response(401)):
        assert cli("lease", "verify", "--catalog", shop).status == 2
    with intercepted(failing("Neighbours", httpx.Response(400))):
        report = cli("lease", "verify", "--catalog", shop, "--json").json
        assert report["verdict"] == "revalidation_required"
        assert cli("lease", "take", "repo/a.sql", "--catalog", shop).status == 2


@pytest.mark.parametrize("command", [("verify",), ("take", "repo/a.sql")])
def test_an_unreachable_catalog_is_an_error(taken, cli, monkeypatch, command):
    before = Path("repo/a.sql.lease.json").read_bytes()
    monkeypatch.setattr("time.sleep", lambda _: None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DATAHUB_GMS_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = cli("lease", *command, "--json")
    assert (done.status, done.json["error"]["code"]) == (2, "catalog_unreachable")
    assert Path("repo/a.sql.lease.json").read_bytes() == before


def test_bad_input_names_its_remedy_and_writes_nothing(open_warrant, catalog, tmp_path):
    twins = [m.dataset(dataset_urn(on, "old.refunds"), {"id": "INT"}) for on in ("mysql", "hive")]
    warrant = open_warrant(catalog(SHOP, *twins))
    Path("a.sql").write_text(SQL)
    for sql, says in {
        "select id from refunds": "say which with --dataset",
        "select id from nowhere": "`nowhere`, which no live dataset matches",
        "select colour from people": "uses colour",
        "not ( sql": "does not parse: say what it relies on with --dataset",
    }.items():
        Path("b.sql").write_text(sql)
        assert says in warrant.run(take("a.sql", "b.sql")).error["message"]
    assert "check the path" in warrant.run(take("c.sql")).error["message"]
    assert warrant.run(VERIFY).error["code"] == "no_lease"
    Path("a.sql.lease.json").write_text("my notes")
    assert warrant.run(take("a.sql")).error["code"] == "file_exists"

    Path("job.py").write_text("print('hello')")
    Path("b.sql").write_text("select id from synonym")
    assert warrant.run(take("b.sql", datasets=("people",))).sources == (PEOPLE,)
    assert warrant.run(take("job.py", datasets=("mysql:refunds",))).sources == (
        twins[0][0]["entityUrn"],
    )


@m.needs_shared
def test_on_the_showcase_each_verdict_comes_from_a_catalog_change(open_warrant, catalog):
    name = "b2fd91.order_entry_db.order_entry.customers"
    table, node = dataset_urn("snowflake", name), dataset_urn("dbt", name)
    Path("a.sql").write_text("select credit_limit from {{ source('order_entry', 'customers') }}")
    assert open_warrant(m.SHOWCASE).run(take("a.sql")).sources == (table,)

    def schema(columns):
        return [p for p in m.dataset(table, columns) if p["aspectName"] == "schemaMetadata"]

    changes = {
        "unsafe_to_merge": edited_tag(node, "credit_limit"),
        "regenerate_required": schema({"credit_limit": "TEXT"}),
        "needs_owner_approval": m.common(node, owners=["newcomers"]),
        "revalidation_required": schema({}),
        "valid": schema({"credit_limit": "FLOAT", "new": "INT"}) + edited_tag(node, "nls_language"),
    }
    for verdict, change in changes.items():
        assert open_warrant(m.SHOWCASE, catalog(change)).run(VERIFY).verdict == verdict
