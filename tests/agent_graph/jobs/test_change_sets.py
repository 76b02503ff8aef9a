"""Several changes, judged together and in order, however they are stated."""

from pathlib import Path

import psycopg
import pytest

from agent_graph import Plan, Request
from agent_graph.runtime.replay import replay
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.postgres import databases, needs_postgres, run
from tests.support.runs import change, exposures, rules

ORDERS, NOTES, TOTALS = (
    dataset_urn("postgres", f"shop.{n}") for n in ("orders", "notes", "totals")
)
COLUMNS = {"id": "INT", "note": "TEXT", "total": "INT", "spare": "TEXT", "unused": "TEXT"}
SHOWCASE_SCRIPT = """
    ALTER TABLE order_entry_db.order_entry.customers DROP COLUMN suggestions;
    ALTER TABLE order_entry_db.order_entry.customers ADD COLUMN tier varchar;
    ALTER TABLE order_entry_db.order_entry.orders RENAME COLUMN order_total TO total;"""


@pytest.fixture
def shop(catalog):
    return catalog(
        m.dataset(ORDERS, COLUMNS),
        m.dataset(NOTES, {"note": "TEXT"}, edges=[(ORDERS, "note", "note")]),
        m.dataset(TOTALS, {"total": "INT"}, edges=[(ORDERS, "total", "total")]),
    )


@pytest.fixture
def script(cli, shop):
    def judged(text):
        Path("change.sql").write_text(text)
        return cli("change", "sql", "change.sql", "--catalog", shop, "--json").json

    return judged


def test_the_blast_radius_says_which_change_reaches_each_asset(cli, shop):
    done = cli("change", "drop", "orders", "note", "total", "spare", "--catalog", shop, "--json")
    reached = {entry["urn"]: entry["changes"] for entry in done.json["impact"]}
    assert (done.status, reached) == (1, {NOTES: ["drop note"], TOTALS: ["drop total"]})


def test_dropping_the_table_reaches_every_reader(open_warrant, shop):
    report = open_warrant(shop).run(Request(goal="can we delete the orders table?"))
    assert exposures(report) == {NOTES: "exposed", TOTALS: "exposed"}


def test_a_later_statement_sees_the_names_that_an_earlier_one_gave(script):
    report = script("ALTER TABLE orders RENAME spare TO old;\nALTER TABLE orders DROP COLUMN old;")
    assert (report["verdict"], len(report["plan"]["changes"])) == ("low_risk", 2)


def test_a_statement_that_cannot_be_read_is_a_gap_on_its_line(script):
    report = script("ALTER TABLE orders DROP spare;\n\nALTER TABLE orders DROP DROP (;")
    assert report["outcome"] == "review"
    assert report["gaps"][0]["message"].startswith("line 3:")


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("ALTER TABLE orders ADD COLUMN tier text", "pass"),
        ("ALTER TABLE orders ADD COLUMN tier text NOT NULL", "review"),
        ("ALTER TABLE orders ALTER COLUMN spare SET NOT NULL", "review"),
        ("ALTER TABLE orders RENAME TO sales", "block"),
        ("DROP TABLE notes", "pass"),
    ],
)
def test_each_kind_of_change(script, statement, outcome):
    assert script(statement)["outcome"] == outcome


@needs_postgres
@pytest.mark.slow
def test_a_widening_blocks_exactly_where_postgres_refuses_it_under_a_view(catalog, open_warrant):
    view = "SELECT total FROM shop.orders WHERE id > 0"
    columns = dict.fromkeys(("id", "total", "spare"), "INT")
    warrant = open_warrant(
        catalog(
            m.dataset(ORDERS, columns),
            m.dataset(TOTALS, {"total": "INT"}, upstreams=[ORDERS], sql=view),
        )
    )
    refused = set()
    with databases() as create:
        address = create(
            "CREATE SCHEMA shop; CREATE TABLE shop.orders (id int, total int, spare int);"
            f"CREATE VIEW shop.totals AS {view}"
        )
        for column in columns:
            try:
                run(address, f"ALTER TABLE shop.orders ALTER {column} TYPE bigint")
            except psycopg.errors.FeatureNotSupported:
                refused.add(column)
    outcomes = {c: warrant.run(change("orders", c, "retype", "bigint")).outcome for c in columns}
    assert outcomes == {"id": "block", "total": "block", "spare": "pass"}
    assert refused == {"id", "total"}


def test_a_pass_names_what_was_not_looked_at(script):
    assert "triggers" in script("ALTER TABLE orders DROP spare")["blind_spots"]


@pytest.mark.slow
def test_a_set_is_packaged_approved_verified_and_replayed(open_warrant, shop):
    changes = [{"operation": "drop", "dataset": "orders", "column": c} for c in ("spare", "unused")]
    warrant = open_warrant(shop)
    report = warrant.run(Request(plan=Plan(job="change", changes=changes), out="package"))
    assert (report.verdict, rules(report) & {"breaking-lineage"}) == ("low_risk", set())
    scripts = "".join(path.read_text() for path in Path("package").rglob("*.sql"))
    assert "spare" in scripts
    assert "unused" in scripts
    assert "fail" not in {check.state for check in report.checks}
    approved = warrant.approve(report.run)
    assert warrant.verify(approved.warrant).outcome == "pass"
    assert replay(Path(report.trace)).verdict == "low_risk"


def test_two_requests_are_one_run_with_two_results(open_warrant, shop):
    report = open_warrant(shop).run(Request(goal="who owns orders, and can I drop its note?"))
    assert [each.verdict for each in report.results] == ["answered", "blocked"]
    assert report.outcome == replay(Path(report.trace)).outcome == "block"


@m.needs_shared
@pytest.mark.slow
def test_three_sets_on_the_showcase(open_warrant):
    warrant = open_warrant(m.SHOWCASE)
    for goal, verdict, count in (
        ("drop nls_language and nls_territory from snowflake customers", "low_risk", 2),
        ("can we delete the snowflake promotions table?", "blocked", 1),
        (SHOWCASE_SCRIPT, "blocked", 3),
    ):
        report = warrant.run(Request(goal=goal))
        if goal == SHOWCASE_SCRIPT:  # PostgreSQL has tables of the same full names.
            report = warrant.resume(report.run, "snowflake")
        changes = report.plan.get("changes", [report.plan])
        assert (report.verdict, len(changes), report.results) == (verdict, count, ())
        assert replay(Path(report.trace)).verdict == verdict
