"""Verdicts that rest on the user's own database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from agent_graph.runtime.request import Request
from guards.core.changes import Change
from guards.core.urns import dataset_urn
from guards.jobs.change.step import ChangeStep
from tests.support.drops import columns_of, compare
from tests.support.incidents import contain
from tests.support.library import LIBRARY, ingested, urn_in
from tests.support.metadata import dataset, query
from tests.support.postgres import PASSWORD, databases, needs_postgres, run
from tests.support.runs import change


@pytest.fixture(scope="module")
def create():
    with databases() as made:
        yield made


@pytest.fixture(scope="module")
def library(create):
    return create(LIBRARY)


@pytest.fixture
def ask(library, open_warrant, catalog):
    warrant = open_warrant(catalog(ingested(library)), warehouse_url=library)

    def asked(*changes):
        stated = (
            Change(operation=operation, dataset=urn_in(library, table), column=column, to=to)
            for operation, table, column, to in ((*each, None, None)[:4] for each in changes)
        )
        return warrant.run(Request(plan=ChangeStep.stating(tuple(stated))))

    return asked


def deciding(report):
    return {finding.rule for finding in report.findings if finding.severity != "pass"}


@pytest.mark.slow
@needs_postgres
class TestPostgres:
    def test_each_drop_gets_the_verdict_that_postgres_bears_out(
        self, library, open_warrant, catalog
    ):
        warrant = open_warrant(catalog(ingested(library)), warehouse_url=library)
        tally = compare(warrant, library, columns_of(library))
        assert (tally.false_passes, tally.unblocked, tally.needless) == ([], [], [])
        assert {truth for truth, _ in tally.pairs} == {"refused", "breaks", "loses", "harmless"}

    def test_other_changes_meet_what_depends_on_them(self, ask):
        expected = {
            ("rename", "authors", "name", "called"): set(),
            ("rename", "books", "title", "name"): {"named-in-database"},
            ("rename", "old_loans", "fee", "cost"): {"database-refuses"},
            ("retype", "books", "pages", "bigint"): {"database-refuses"},
            ("retype", "books", "place", "bigint"): set(),
            ("retype", "books", "price", "text"): {"retyped-in-function"},
            ("drop", "loans"): {"named-in-database"},
        }
        assert {each: deciding(ask(each)) for each in expected} == expected
        assert "one statement" in ask(("rename", "authors", "name", "called")).next_step
        assert deciding(ask(("drop", "books", "sheets"), ("drop", "books", "pages"))) == set()

    @pytest.mark.parametrize(("name", "is_safe"), [("view_1", True), ("report", False)])
    def test_a_query_that_is_no_view_rules_out_one_statement(
        self, library, open_warrant, catalog, name, is_safe
    ):
        urn = urn_in(library, "authors")
        seen = query(f"urn:li:query:{name}", "select name from authors", [urn])
        warrant = open_warrant(catalog(ingested(library), seen), warehouse_url=library)
        report = warrant.run(change(urn, "name", "rename", "called"))
        assert ("one statement" in report.next_step) is is_safe

    def test_views_that_follow_a_rename_are_not_to_be_edited(
        self, library, catalog, cli, monkeypatch, tmp_path
    ):
        monkeypatch.setenv("WARRANT_WAREHOUSE_URL", library)
        monkeypatch.setattr("agent_graph.jobs.change_package.prove_files", lambda *_: ())
        seen = query(
            "urn:li:query:view_1", "select name from authors", [urn_in(library, "authors")]
        )
        rename = ("change", "rename", "authors", "name", "called")
        rename += ("--catalog", str(catalog(ingested(library), seen)))
        assert "--out DIR" in cli(*rename).stdout
        shown = cli(*rename, "--out", str(tmp_path / "out")).stdout
        assert "Follow the rename, with no edit" in shown
        assert [words for words in ("Edit first", "--out DIR") if words in shown] == []
        brief = (tmp_path / "out" / "brief.md").read_text()
        assert "### Needs no edit" in brief
        assert [words for words in ("behind an edit", "not rewritten") if words in brief] == []

    def test_rows_are_counted_and_no_value_is_kept(self, ask, cli):
        counts = {
            ("retype", "books", "code", "int"): ("fail", "2 values would be lost"),
            ("retype", "books", "price", "int"): ("fail", "60 values would be lost"),
            ("retype", "books", "author", "smallint"): ("pass", "0 values would be lost"),
            ("retype", "books", "place", "uuid"): ("not_run", "the count failed with CannotCoerce"),
            ("require", "books", "code"): ("fail", "77 nulls"),
        }
        rules = {"fail": {"rows-in-the-way"}, "not_run": {"rows-not-counted"}, "pass": set()}
        for stated, (state, said) in counts.items():
            report = ask(stated)
            [check] = report.checks
            assert (check.state, check.detail[: len(said)]) == (state, said)
            assert '"public"."books"' in check.detail
            assert deciding(report) & {"rows-in-the-way", "rows-not-counted"} == rules[state]
            assert cli("replay", report.trace).status == 0
            shown = cli("show", report.run, "--json").stdout + report.model_dump_json()
            assert "secret-code" not in shown
            assert PASSWORD not in shown

    def test_a_catalog_that_disagrees_is_a_gap_and_other_tables_are_left_alone(
        self, library, open_warrant, catalog
    ):
        known, gone = urn_in(library, "loans"), urn_in(library, "fines")
        other = dataset_urn("postgres", "elsewhere.public.books")
        tables = (dataset(urn, {"keeper": "TEXT", "fee": "INT"}) for urn in (known, gone, other))
        warrant = open_warrant(catalog(*tables), warehouse_url=library)
        gaps = [[g.message for g in warrant.run(change(u, "keeper")).gaps] for u in (known, gone)]
        assert gaps == [
            [
                "only the catalog has keeper: ingest it again",
                "only the database has book, day, desk and note: ingest it again",
            ],
            ["the database has no such table: ingest it again"],
        ]
        assert warrant.run(change(other, "keeper")).outcome == "pass"

    def test_an_incident_is_counted_and_its_hold_stays_until_the_table_is_mended(
        self, create, open_warrant, catalog
    ):
        address = create("CREATE TABLE fees (id int, fee int); INSERT INTO fees VALUES (1, -5)")
        warrant = open_warrant(catalog(ingested(address)), warehouse_url=address)
        contained = warrant.run(contain(urn_in(address, "fees"), "fee", "fee >= 0"))
        assert contained.checks[0].detail.startswith("1 bad row: SELECT count(*) FROM (select")
        Path("bad.csv").write_text("id,fee\n1,-5\n")
        Path("trusted.csv").write_text("id,fee\n1,5\n")
        Path("repair.sql").write_text("select * from trusted")
        files = {"bad": "bad.csv", "trusted": "trusted.csv", "repairs": ["repair.sql"]}
        report = warrant.recover(contained.run, key=["id"], **files)
        assert "the hold stays: the table still has 1 row against fee >= 0" in report.message
        run(address, "UPDATE fees SET fee = 5")
        report = warrant.recover(contained.run, key=["id"], **files)
        assert (report.details["awaiting"], report.checks[-1].state) == ([], "pass")

        unknown = warrant.run(contain(urn_in(address, "fees"), "fee", "our_check(fee)"))
        assert unknown.checks[0].state == "not_run"
        assert "calls OUR_CHECK" in unknown.checks[0].detail


def test_another_engine_gives_what_sqlalchemy_reflects(open_warrant, catalog):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "CREATE TABLE plans (code text UNIQUE, a int, b int, note text, UNIQUE (a, b));"
            "CREATE TABLE subs (plan text REFERENCES plans (code))"
        )
    urn = dataset_urn("sqlite", "main.plans")
    path = catalog(dataset(urn, {"code": "TEXT", "a": "INT", "b": "INT", "note": "TEXT"}))
    warrant = open_warrant(path, warehouse_url="sqlite:///shop.db")
    found = {column: deciding(warrant.run(change(urn, column))) for column in ("code", "a", "note")}
    assert found == {"code": {"database-refuses"}, "a": {"lost-with-column"}, "note": set()}
    absent = open_warrant(path, warehouse_url="sqlite:///typo.db").run(change(urn, "a"))
    assert (absent.outcome, Path("typo.db").exists()) == ("error", False)
