"""Each job's exported page, as Chromium shows it."""

from pathlib import Path

import pytest

from agent_graph.adapters.dbt import DbtResult
from agent_graph.datahub.gms import Gms
from agent_graph.demo.services import WORKFLOWS, serve
from agent_graph.jobs import change_package
from agent_graph.runtime.request import Request
from agent_graph.views.run_page import assets
from guards.core.errors import UnavailableError
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from tests.benchmarks.impact import NAMES, lineage
from tests.support import metadata as m
from tests.support.incidents import contain
from tests.support.runs import change, exposures, verify_request

MARKUP = '</title></svg><i id=x onclick="\'">&amp;'


@pytest.fixture
def demo(open_warrant):
    return open_warrant("demo")


def text(page, selector):
    return " ".join(page.locator(selector).all_text_contents())


def data(page, selector, *names):
    script = "(found, names) => found.map(each => names.map(name => each.dataset[name]))"
    return [tuple(values) for values in page.locator(selector).evaluate_all(script, names)]


def shows_the_report(page, report):
    assert page.inner_text("h1").lower() == report.verdict.replace("_", " ")
    assert "Local catalog" in page.inner_text("#origin")
    for said in (report.message, report.next_step, *(f.message for f in report.findings)):
        assert said.replace("`", "") in text(page, "#verdict")
    assert data(page, ".check", "state") == [(check.state,) for check in report.checks]
    assert data(page, ".write", "state") == [(write.state,) for write in report.writes]
    assert all(write.urn in text(page, "#writes") for write in report.writes)
    assert all(artifact.sha256 in text(page, "#files") for artifact in report.artifacts)
    assert dict(data(page, ".assets tbody tr", "urn", "exposure")) == exposures(report)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 1280, "height": 720})


def test_a_change_shows_its_radius_owners_and_causes(demo, visit):
    report = demo.run(Request(goal="can I drop orders.order_total?"))
    page = visit(demo, report)
    shows_the_report(page, report)
    assert "can I drop orders.order_total?" in page.inner_text("#verdict")
    assert dict(data(page, "#lineage [data-urn]", "urn", "exposure")) == exposures(report)
    assert text(page, "#lineage .edit .name") == "load_orders"
    assert page.locator("#owners b").all_inner_texts() == ["Data Platform", "Finance", "No owner"]
    [cut, missing] = demo.explain(report.run).tables
    assert all(row[0] in text(page, "#causes") for row in cut.rows)
    assert page.locator("#missing b").all_inner_texts() == [row[1] for row in missing.rows]
    steps = ["plan", "discover", "observe", "judge"]
    assert data(page, ".timeline li", "node") == [(step,) for step in steps]


def test_where_a_sibling_decides_the_nearest_reader_s_facts_are_shown(open_warrant, catalog, visit):
    table, twin = (dataset_urn(platform, "shop.sales") for platform in ("postgres", "dbt"))
    reader, columns = dataset_urn("postgres", "shop.totals"), {"amount": "INT"}
    warrant = open_warrant(
        catalog(
            m.dataset(table, columns, siblings=[twin]),
            m.dataset(twin, columns, siblings=[table]),
            m.dataset(reader, columns, edges=[(table, "amount", "amount")]),
        )
    )
    report = warrant.run(contain(table, "amount"))
    assert warrant.explain(report.run).details["cut"] == []
    said = text(visit(warrant, report), "#causes")
    assert "also in the catalog as dbt sales" in said
    assert "postgres totals takes amount from sales.amount" in said


def test_the_keyboard_chooses_a_box_and_filters_the_table(demo, visit):
    page = visit(demo, demo.run(change("shop.orders", "order_total")))
    rows = page.locator(".assets tbody tr:visible")
    page.focus("#lineage .source")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert rows.count() == 1
    assert "postgres orders → airflow job load_orders" in rows.inner_text()
    page.keyboard.press("Tab")
    page.keyboard.type("logistics chart")
    assert rows.locator("th").all_inner_texts() == ["looker chart Days to ship"]
    assert page.inner_text("#asset-count") == "1 of 20"
    page.click("#asset-reset")
    page.select_option("#asset-state", "unknown")
    assert rows.locator("th").all_inner_texts() == ["tableau board_extract"]


def test_each_state_has_its_own_mark_and_the_theme_switches(demo, visit):
    page = visit(demo, demo.run(contain("shop.orders", "order_total")))
    states = ("quarantine", "require_review", "monitor", "continue")
    marks = {page.locator(f".box.{s} .mark path").first.get_attribute("d") for s in states}
    assert len(marks) == len(states)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.click("#theme")
    assert page.evaluate(background) != light


def test_a_package_shows_diffs_and_goes_stale_when_edited(demo, visit, monkeypatch):
    failed = DbtResult("fail", "left out, for speed")
    monkeypatch.setattr(change_package, "dbt_build", lambda _: failed)
    report = demo.run(change("raw_customers", "email", "rename", "address", out="package"))
    page = visit(demo, report)
    shows_the_report(page, report)
    assert page.inner_text(".file .removed") == "-    lower(email) as email,"
    assert page.inner_text(".file .added") == "+    lower(address) as email,"
    assert page.inner_text(".check[data-state=not_run] .badge") == "not run"

    Path("package/2_migrate/stg_customers.sql").write_text("not what was proved")
    Path("package/README.md").unlink()
    page = visit(demo, report)
    assert set(data(page, ".check", "state")) == {("stale",), ("fail",), ("not_run",)}
    assert page.locator("#checks .pass").count() == 0
    assert "2_migrate/stg_customers.sql" in text(page, "[data-standing=changed]")
    assert "README.md" in text(page, "[data-standing=missing]")
    assert "not what was proved" not in page.content()


def test_an_incident_shows_actions_and_its_writes_through_approval(demo, visit):
    report = demo.run(contain("shop.orders", "order_total", "order_total >= 0", out="held"))
    page = visit(demo, report)
    shows_the_report(page, report)
    actions = {entry.urn: entry.action for entry in report.impact}
    assert dict(data(page, "#lineage [data-urn]", "urn", "action")) == actions
    assert f"approve {report.run} --digest {report.digest[:12]}" in text(page, "#writes aside")

    refusal = demo.approve(report.run, digest="0" * 12)
    assert "refused" in visit(demo, refusal).inner_text("#verdict [role=alert]")
    approved = demo.approve(report.run, by="on-call")
    page = visit(demo, approved)
    shows_the_report(page, approved)
    assert report.message in text(page, "#verdict")
    assert set(data(page, ".write", "state")) == {("applied",)}
    assert "warrant approve" not in text(page, "#writes aside")


def test_a_recovery_shows_each_repair_before_and_after_and_no_row(demo, visit):
    files = {
        "bad.csv": "order_id,order_total\n1,10\n2,-7431\n3,5\n",
        "good.csv": "order_id,order_total\n1,10\n2,20\n3,5\n",
        "delete.sql": "select * from bad where order_total >= 0",
        "restore.sql": "select * from trusted",
    }
    for name, content in files.items():
        Path(name).write_text(content)
    run = demo.run(contain("shop.orders", "order_total", "order_total >= 0")).run
    given = {"bad": "bad.csv", "trusted": "good.csv", "key": ["order_id"]}
    report = demo.recover(run, repairs=["delete.sql", "restore.sql"], **given)
    page = visit(demo, report)
    shows_the_report(page, report)
    assert data(page, ".repair", "verdict") == [("rejected",), ("verified",)]
    deleting = page.locator(".repair").first
    assert deleting.locator("tbody td").all_inner_texts() == ["1 key", "0 rows", "3", "2"]
    assert deleting.locator("pre").inner_text() == files["delete.sql"]
    assert "-7431" not in page.content()
    alone = demo.recover(run, repairs=["delete.sql"], **given)
    assert data(visit(demo, alone), ".repair", "verdict") == [("rejected",)]


def test_a_drift_shows_both_routes(demo, visit):
    with serve("baseline") as baseline, serve("changed") as changed:
        inputs = {"workflows": str(WORKFLOWS), "baseline": baseline, "changed": changed}
        plan = Plan(job="drift", datasets=("shop.checkout_api",))
        report = demo.run(Request(plan=plan, inputs=inputs | {"allow_writes": True}))
    page = visit(demo, report)
    shows_the_report(page, report)
    assert text(page, "[data-side=baseline] b") == "checkout poll"
    assert text(page, "[data-side=changed] b") == "checkout retry"
    assert text(page, ".routes tbody th") == "state status"


def test_fixtures_a_model_its_lease_and_a_question(demo, visit):
    sql = "select customer_id from {{ ref('stg_orders') }}"
    Path("buyers.sql").write_text(sql)
    model = Request(plan=Plan(job="model", description="who buys"), inputs={"sql": "buyers.sql"})
    for request, expected in [
        (Request(goal="give me test data for products"), "product_id,"),
        (model, sql),
        (verify_request(["drafts"]), "1 lease checked"),
        (Request(goal="what reads stg_orders?"), "looker chart Daily revenue"),
    ]:
        report = demo.run(request)
        page = visit(demo, report)
        shows_the_report(page, report)
        shown = page.inner_text("main")
        assert expected in shown
        assert all(cell in shown for t in report.tables for row in t.rows for cell in row)


def test_a_question_back_and_an_error_have_no_verdict(demo, visit):
    page = visit(demo, demo.run(Request(goal="who owns payments?")))
    assert (page.inner_text("h1"), page.inner_text(".summary code")) == (
        "Needs an answer",
        "payments",
    )
    assert text(page, ".candidates li") == "postgres:archive.payments postgres:shop.payments"
    report = demo.run(Request(plan=Plan(job="drift", datasets=("shop.checkout_api",))))
    page = visit(demo, report)
    assert (page.inner_text("h1"), page.inner_text("[role=alert]")) == ("Error", report.message)
    assert data(page, ".timeline .error", "node") == [("observe",)]


def test_a_gap_is_shown_before_the_picture(open_warrant, visit, monkeypatch):
    def graphql(self, operation, /, **variables):
        if operation == "dataset_incidents":
            raise UnavailableError("the server is down")
        return working(self, operation, **variables)

    working = Gms.graphql
    monkeypatch.setattr(Gms, "graphql", graphql)
    demo = open_warrant("demo")
    report = demo.run(change("shop.orders", "gift_message"))
    page = visit(demo, report)
    assert report.gaps[0].message in page.inner_text("#gaps:has(~ #radius)")


def test_markup_stays_text(open_warrant, catalog, visit):
    source, reader = dataset_urn("postgres", "shop.a"), dataset_urn("postgres", f"{MARKUP}\u202e")
    sql = f"select n, '{MARKUP.replace(chr(39), '')}' as note from shop.a"
    warrant = open_warrant(
        catalog(
            m.dataset(source, {"id": "INT", "n": "INT"}, description=MARKUP),
            m.dataset(reader, {"n": "INT"}, upstreams=[source], sql=sql, owners=[MARKUP]),
        )
    )
    for request in (
        contain(source, "n", goal=f"`{MARKUP}` {MARKUP}", out="held"),
        change(source, "n", goal=MARKUP),
    ):
        page = visit(warrant, warrant.run(request))
        assert page.locator("#x, [onclick]").count() == 0
        for part in (".goal", "#lineage title", ".assets th", "#owners b", "head title"):
            assert MARKUP in text(page, part), part
        assert "\u202e" not in page.content()


def test_a_thousand_assets_fold_and_a_stack_opens_in_the_table(
    open_warrant, catalog, visit, monkeypatch
):
    tables = [m.dataset(u, dict.fromkeys(NAMES, "INT"), edges=e) for u, e in lineage(1000, 0.8)]
    warrant = open_warrant(catalog(*tables))
    report = warrant.run(change(dataset_urn("snowflake", "shop.t0"), "amount"))
    page = visit(warrant, report)
    assert dict(data(page, ".assets tbody tr", "urn", "exposure")) == exposures(report)
    assert page.locator("#lineage .box").count() < 40
    stack = page.locator("#lineage .box:has(.under)").last
    stack.click()
    shown = page.locator(".assets tbody tr:visible").count()
    assert stack.locator(".name").text_content() == f"{shown} assets"
    assert f"warrant explain {report.run}" in text(page, "#causes")

    monkeypatch.setattr(assets, "MOST_ROWS", 10)
    page = visit(warrant, report)
    assert data(page, ".assets tbody tr", "exposure") == [("exposed",)] * 10
    assert "the 10 most urgent" in text(page, "#radius")


def test_show_html_prints_or_saves_and_keeps_the_users_files(cli):
    run = cli("incident", "contain", "shop.orders", "--catalog=demo", "--out=held", "--json")
    package = {path.name for path in Path("held").iterdir()}
    printed = cli("show", "last", "--html")
    saved = Path(cli("show", "last", "--html", "--out", "held").stdout.strip())
    assert saved == Path("held", f"warrant-{run.json['run']}.html")
    assert (printed.status, printed.stdout) == (0, saved.read_text("utf-8"))
    assert {path.name for path in Path("held").iterdir()} == package | {saved.name}
    assert not any(link in printed.stdout for link in (" src=", "url(", "@import", 'href="http'))

    cli("reject", "last")
    assert cli("show", "last", "--html", "--out", "held").status == 0
    assert "Rejected by tester" in saved.read_text("utf-8")
    edited = saved.read_bytes().replace(b"tester", b"us")
    saved.write_bytes(edited)
    refused = cli("show", "last", "--html", "--out", "held")
    assert (refused.status, saved.read_bytes()) == (2, edited)
    assert "not as Warrant wrote it" in refused.stderr
    assert cli("show", "last", "--html", "--json").json["error"]["code"] == "usage"
    assert cli("show", "last", "--html", "--out", saved).status == 2
