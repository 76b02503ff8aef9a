"""PostgreSQL's scripts, run with plain `psql -f` on a real server while others write."""

import sys
from itertools import count
from pathlib import Path

import psycopg
import pytest

from agent_graph.adapters import migration_postgres
from agent_graph.runtime.request import Request
from guards.core.changes import Change
from guards.jobs.change.step import ChangeStep
from guards.probes.sandbox import identifier
from tests.support.library import LIBRARY, ingested, urn_in
from tests.support.metadata import dataset
from tests.support.postgres import databases, needs_postgres, run
from tests.support.scripts import (
    SQUAWK,
    STATING_THE_CHANGE,
    broken_versions,
    outline,
    psql,
    squawk_warnings,
    stages,
    writing,
)

pytestmark = [pytest.mark.slow, needs_postgres]

RENAME = ("rename", "books", "title", "name")
RETYPE = ("retype", "authors", "id", "bigint")
DROP = ("drop", "authors", "phone")
AUTHOR = "INSERT INTO authors (name, phone) VALUES ('new', '1') RETURNING id"
BOOK = "INSERT INTO books (author, {}) VALUES (1, 'fresh') RETURNING id"


@pytest.fixture(scope="module")
def create():
    with databases() as made:
        yield made


@pytest.fixture
def library(create):
    return create(LIBRARY)


@pytest.fixture
def build(library, open_warrant, catalog, monkeypatch):
    """Return the folder and the checks. The rehearsal takes seconds, so it must be asked for."""
    monkeypatch.setitem(sys.modules, "dbt", None)
    path, numbers = catalog(ingested(library)), count()

    def built(*changes, connected=True, rehearsed=False):
        warrant = open_warrant(path, warehouse_url=library if connected else None)
        stated = tuple(
            Change(operation=operation, dataset=urn_in(library, table), column=column, to=to)
            for operation, table, column, to in ((*each, None, None)[:4] for each in changes)
        )
        out = f"out{next(numbers)}"
        with monkeypatch.context() as patch:
            if not rehearsed:
                patch.setattr(migration_postgres, "rehearse_in_postgres", unrehearsed)
            report = warrant.run(Request(plan=ChangeStep.stating(stated), out=out))
        assert report.outcome != "error", report.message
        return Path(out), report

    return built


def unrehearsed(drafts, *_):
    return [[] for _ in drafts]


def run_all(address, scripts):
    assert [psql(address, script) for script in scripts] == [""] * len(scripts)


def test_a_rename_serves_old_and_new_writers_and_ends_with_the_original_column(library, build):
    before = outline(library)
    (expand, contract), back = stages(build(RENAME)[0])
    with writing(library, BOOK.format("title")) as old_keys:
        run_all(library, [expand])
        with writing(library, BOOK.format("name")) as new_keys:
            run(library, "UPDATE books SET name = 'by new' WHERE id = 1")
            run(library, "UPDATE books SET title = 'by old' WHERE id = 2")
    run(library, "CREATE VIEW moved AS WITH b AS (SELECT * FROM books) SELECT name FROM b")
    with writing(library, BOOK.format("name")) as late_keys:
        run_all(library, [contract])
    fresh = sorted([*old_keys, *new_keys, *late_keys])
    found = "SELECT array_agg(id ORDER BY id) FROM books WHERE {} = 'fresh' AND words @@ 'fresh'"
    assert run(library, found.format("name")) == [(fresh,)]
    assert run(library, "SELECT name FROM moved WHERE name LIKE 'by%' ORDER BY 1") == [
        ("by new",),
        ("by old",),
    ]
    assert "(name) WHERE" in outline(library)["the index by_title"]
    assert run(library, "INSERT INTO books (author) VALUES (1) RETURNING name") == [("untitled",)]

    assert "out of order" in psql(library, back[1]) or "undo that first" in psql(library, back[1])
    run(library, "DROP VIEW moved")
    run_all(library, back)
    assert (outline(library), run(library, found.format("title"))) == (before, [(fresh,)])


def test_a_retyped_key_keeps_its_name_and_all_that_hangs_on_it(library, build):
    before = outline(library)
    (expand, contract), back = stages(build(RETYPE)[0])
    run(library, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
    with writing(library, AUTHOR) as keys, writing(library, BOOK.format("title")):
        run_all(library, [expand])
        assert run(library, "SELECT count(*) FROM authors WHERE touched > '2020-01-02'") == [(0,)]
        run(library, "UPDATE authors SET id_bigint = -2 WHERE id = 2")
        run_all(library, [contract])
        after = outline(library)
        run_all(library, back)
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    tables = ("authors", "phones", "first_phones", "written")
    assert changed == {*(f"the column {t}.id" for t in tables), "the sequence authors_id_seq"}
    assert after["the column authors.id"].startswith("bigint")
    assert outline(library) == before
    assert run(library, "SELECT array_agg(id ORDER BY id) FROM authors WHERE id > 60") == [(keys,)]
    assert run(library, "SELECT count(*) FROM books WHERE author = -2") == [(2,)]


def test_a_dropped_column_returns_and_its_not_null_waits_for_the_new_rows(library, build):
    edited = "SELECT id, name, phone FROM authors WHERE id <> 7"  # The catalog has not seen this.
    run(library, f"CREATE OR REPLACE VIEW phones WITH (security_barrier) AS {edited}")
    before = outline(library)
    forward, back = stages(build(DROP)[0])
    assert "run that stage first" in psql(library, forward[-1])
    run_all(library, forward[:1])
    assert "These need phone" in psql(library, forward[-1])
    with writing(library, "INSERT INTO authors (name) VALUES ('new') RETURNING id") as keys:
        run_all(library, [*forward[1:], *back[:-1]])
    assert "Nothing was changed" in psql(library, back[-1])
    assert len(run(library, "UPDATE authors SET phone = '?' WHERE phone IS NULL RETURNING id")) == (
        len(keys)
    )
    run_all(library, back[-1:])
    assert outline(library) == before
    assert run(library, "SELECT count(*) FROM phones WHERE phone = id::text") == [(59,)]


@pytest.mark.parametrize("change", [RENAME, RETYPE, DROP], ids=lambda change: change[0])
def test_after_any_statement_fails_the_same_script_goes_on(library, build, change):
    before = outline(library)
    forward, back = stages(build(change)[0])
    for script in [*forward, *back]:
        for broken in broken_versions(script):
            assert "division by zero" in psql(library, broken)
        run_all(library, [script])
    assert outline(library) == before


def test_the_tables_owner_needs_no_other_right(library, build):
    tables = "authors books loans old_loans phones first_phones written"
    run(library, "DO $$ BEGIN CREATE ROLE keeper; EXCEPTION WHEN duplicate_object THEN END $$")
    run(library, "GRANT CREATE ON SCHEMA public TO keeper")
    run(library, ";".join(f"ALTER TABLE {name} OWNER TO keeper" for name in tables.split()))
    before = outline(library)
    for change in (RENAME, RETYPE, DROP):
        forward, back = stages(build(change)[0])
        run_all(library, [f"SET ROLE keeper;\n{script}" for script in [*forward, *back]])
    assert outline(library) == before


def test_an_index_whose_build_failed_is_built_again(library, build):
    (expand, _), _ = stages(build(RENAME)[0])
    twin = "CREATE UNIQUE INDEX CONCURRENTLY warrant_title_by_title ON books (author)"
    with pytest.raises(psycopg.errors.UniqueViolation):
        run(library, twin)
    run_all(library, [expand])
    assert (
        "(name) WHERE (name <> 'untitled'::text) t"
        in outline(library)["the index warrant_title_by_title"]
    )


def test_a_value_that_would_be_lost_stops_each_way(library, build):
    before = outline(library)
    (expand, _), _ = stages(build(("retype", "books", "price", "int"))[0])
    assert "would not survive" in psql(library, expand)
    assert outline(library) == before
    (expand, contract), back = stages(build(("retype", "loans", "fee", "numeric(8,2)"))[0])
    run_all(library, [expand])
    run(library, "UPDATE loans SET fee_numeric = 1.25 WHERE book = 1")
    assert "holds values that fee cannot" in psql(library, back[1])
    run_all(library, [contract])
    assert "would not survive" in psql(library, back[0])
    assert run(library, "SELECT max(fee)::text FROM loans") == [("1.25",)]


def test_without_a_connection_the_scripts_stop_before_they_lose_anything(library, build):
    def scripts(*change):
        folder, report = build(change, connected=False)
        assert {c.state for c in report.checks if c.name in ("parity", "rollback")} == {"not_run"}
        assert not any("shop" in text for way in stages(folder) for text in way)
        return stages(folder)

    before = outline(library)
    assert "authors_pkey" in psql(library, scripts(*RETYPE)[0][0])
    for change, named in [(RENAME, "words"), (("drop", "books", "shelf"), "books_shelf_place_key")]:
        (expand, contract), back = scripts(*change)
        run_all(library, [expand])
        assert named in psql(library, contract)
        run_all(library, back[1:])
    for change in [("rename", "authors", "name", "called"), ("retype", "books", "note", "varchar")]:
        forward, back = scripts(*change)
        run_all(library, [*forward, *back])
    assert outline(library) == before


@pytest.mark.skipif(not SQUAWK, reason="Squawk is not installed")
def test_squawk_warns_only_of_the_change_itself(build):
    folders = [build(each)[0] for each in (RENAME, RETYPE, DROP, ("retype", "books", "id", "int8"))]
    scripts = [text for folder in folders for way in stages(folder) for text in way]
    assert set(squawk_warnings(scripts)) == STATING_THE_CHANGE


def test_a_set_is_rehearsed_in_order_and_replays_without_a_database(library, build, cli):
    folder, report = build(
        ("rename", "authors", "Pen Name", "user"),
        ("retype", "books", "id", "bigint"),
        ("retype", "books", "note", "uuid"),
        ("require", "loans", "book"),
        ("add", "loans", "due", "date"),
        DROP,
        rehearsed=True,
    )
    rehearsed = [each for each in report.checks if "throw-away" in each.engine]
    assert [each for each in rehearsed if each.state != "pass"] == []
    assert {each.name[0] for each in rehearsed} == set("123456")
    assert "1_rename_pen_name/0_at_once" in (folder / "README.md").read_text()
    assert cli("replay", report.trace).status == 0


@pytest.mark.parametrize(
    ("path", "old", "new", "check"),
    [
        ("3_contract/authors.sql", "SET DEFAULT nextval", "DROP DEFAULT; --", "nothing is lost"),
        ("1_expand/authors.sql", "NEW.id := CAST(NEW.id_bigint AS integer)", "NULL", "parity"),
        ("rollback/undo_contract.sql", "AS integer OWNED", "AS bigint OWNED", "rollback"),
        ("3_contract/authors.sql", "\\set ON_ERROR_STOP on", "\\quit", "wrong order is refused"),
    ],
)
def test_the_rehearsal_catches_a_broken_script(build, monkeypatch, path, old, new, check):
    rehearse = migration_postgres.rehearse_in_postgres

    def with_edit(drafts, files, settings):
        assert old in files[0][path]
        return rehearse(drafts, [files[0] | {path: files[0][path].replace(old, new)}], settings)

    monkeypatch.setattr(migration_postgres, "rehearse_in_postgres", with_edit)
    _, report = build(RETYPE, rehearsed=True)
    assert check in [each.name for each in report.checks if each.state == "fail"]


def test_odd_names_stay_names(create, open_warrant, catalog, monkeypatch):
    monkeypatch.setitem(sys.modules, "dbt", None)
    old, new = """a"b'; -- %s {x} $warrant$ \\ :v""", "It's 100% " + "long " * 9 + "ü"
    quoted = identifier(old)
    address = create(
        f"""CREATE TABLE "Odd %" (id int PRIMARY KEY, {quoted} int NOT NULL DEFAULT 1 UNIQUE);
        CREATE VIEW "user" AS SELECT id, {quoted} FROM "Odd %" """
    )
    urn = urn_in(address, "Odd %")
    path = catalog(dataset(urn, {"id": "INT", old: "INT"}))
    stated = (
        Change(operation="retype", dataset=urn, column=old, to="bigint"),
        Change(operation="rename", dataset=urn, column=old, to=new),
    )
    request = Request(plan=ChangeStep.stating(stated), out="out")
    report = open_warrant(path, warehouse_url=address).run(request)
    rehearsed = [each for each in report.checks if "throw-away" in each.engine]
    assert {(each.name[0], each.state) for each in rehearsed} == {("1", "pass"), ("2", "pass")}
