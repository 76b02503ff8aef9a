"""A package for a set of changes, judged by running its files in order in DuckDB."""

import re
import subprocess
from dataclasses import replace

import duckdb
import pytest

from agent_graph.executors.duckdb_executor import open_duckdb
from guards.builders.migration import build_package, drafts_of
from guards.core.case import Case
from guards.core.changes import Change
from guards.core.policy import Policy
from guards.dbt.files import ProjectFiles
from guards.jobs.change import judge_change
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.step import ChangeStep
from tests.guards.builders.migration.packages import USERS, Built, model, table, view
from tests.support.snapshots import NOW, snapshot

PEOPLE = replace(
    table("main.people", "duckdb", id="INT NOT NULL", email="TEXT", city="TEXT", age="INT"),
    primary_key=("id",),
)
COLUMNS = {"id": "INT", "email": "TEXT", "city": "TEXT", "age": "INT"}


def change(operation, column=None, to=None, of=PEOPLE):
    return Change(operation=operation, dataset=of.urn, column=column, to=to)


class Packaged:
    def __init__(self, changes, *assets, project=None):
        case = Case(ChangeStep.stating(tuple(changes)), snapshot(*assets), Policy(), NOW)
        self.drafts = drafts_of(resolve_changes(case), case.snapshot, project)
        with open_duckdb(600) as executor:
            self.files, self.package = build_package(executor, self.drafts, judge_change(case))

    def part(self, number):
        draft = self.drafts[number - 1]
        own = (path for path in self.files if path.startswith(draft.folder))
        return Built(draft, {path.removeprefix(draft.folder): self.files[path] for path in own})

    def states(self):
        parts = (self.part(number + 1) for number in range(len(self.drafts)))
        return {state for part in parts for state in part.states().values()}


@pytest.mark.parametrize("listing", ["id, email, city, age", "*"])
@pytest.mark.parametrize(
    ("changes", "columns", "row"),
    [
        ([("drop", "email"), ("drop", "city")], "id age", (1, None, None, 30)),
        ([("rename", "email", "mail"), ("drop", "city")], "id age mail", (1, "a@b", None, 30)),
        (
            [("rename", "email", "mail"), ("rename", "mail", "address")],
            "id city age address",
            (1, "a@b", "Oslo", 30),
        ),
        (
            [("retype", "age", "DOUBLE"), ("rename", "age", "years"), ("require", "years")],
            "id email city years",
            (1, "a@b", "Oslo", 30),
        ),
        (
            [("drop", "city"), ("rename", "email", "city")],
            "id age city",
            (1, "a@b", None, 30),
        ),
        (
            [("rename", "id", "key"), ("drop", "city")],
            "email age key",
            (1, "a@b", None, 30),
        ),
    ],
)
def test_the_files_run_in_order_and_back(changes, columns, row, listing):
    sql = f"select {listing} from main.people"
    reader = view("main.reader", sql, PEOPLE, **COLUMNS)
    made = Packaged([change(*each) for each in changes], PEOPLE, reader)
    database = duckdb.connect()
    database.execute("attach ':memory:' as shop; use shop")
    database.execute("create table people (id int not null, email text, city text, age int)")
    database.execute("insert into people values (1, 'a@b', 'Oslo', 30)")
    database.execute(f"create view reader as {sql}")
    for part in made.package.details["changes"]:
        for path in (path for stage in part["stages"] for path in stage["files"]):
            database.execute(made.files[path].replace(".bail on", ""))
    assert database.table("people").columns == columns.split()
    read = database.sql("from reader")
    assert (read.columns, read.fetchall()) == (list(COLUMNS), [row])
    for part in reversed(made.package.details["changes"]):
        for path in part["rollback"]:
            database.execute(made.files[path].replace(".bail on", ""))
    assert sorted(database.table("people").columns) == sorted(COLUMNS)
    assert database.sql("select id, email, city, age from people").fetchall() == [
        (1, "a@b", "Oslo", 30)
    ]
    assert made.states() == {"pass"}


def test_a_reader_that_cannot_run_on_made_up_text_is_not_passed():
    reader = view("main.reader", "select age, city from main.people", PEOPLE, **COLUMNS)
    made = Packaged([change("retype", "age", "TEXT"), change("drop", "city")], PEOPLE, reader)
    check = made.part(2).checks()["same rows: reader"]
    assert (check.state, "Conversion Error" in check.detail) == ("not_run", True)


def test_one_readme_gives_the_order_and_links_only_to_files_of_the_package():
    made = Packaged([change("drop", "email"), change("add", "note", "TEXT")], PEOPLE)
    readme = made.files["README.md"]
    assert [path for path in made.files if path.endswith("README.md")] == ["README.md"]
    assert re.findall(r"^## (.*) in", readme, re.MULTILINE) == [
        "1. Drop `email`",
        "2. Add `note` as `TEXT`",
    ]
    links = set(re.findall(r"\]\((.*?)\)", readme))
    assert {"1_drop_email/brief.md", "2_add_note/1_apply/people.sql"} <= links <= set(made.files)
    assert set(made.package.files) == set(made.files)


def test_what_a_person_must_edit_first_is_not_overwritten_by_a_later_change():
    reader = view(
        "main.reader", "select city from main.people where email = ''", PEOPLE, city="TEXT"
    )
    made = Packaged([change("drop", "email"), change("rename", "city", "town")], PEOPLE, reader)
    assert not [path for path in made.files if "2_migrate" in path]
    assert "an earlier change needs an edit" in made.files["2_rename_city/brief.md"]
    assert made.part(2).states()["same rows: reader"] == "not_run"


def test_patches_over_two_tables_apply_in_order_and_keep_every_edit(tmp_path):
    staged = model("staged", "select id, email, city from users", USERS, **COLUMNS)
    schema = "models:\n- name: staged\n  columns:\n  - name: {}\n  - name: {}\n"
    files = {
        "models/staged.sql": "select id, email, city, 1 as age from shop.users\n",
        "models/mart.sql": "select email, city from {{ ref('staged') }}\n",
        "models/schema.yml": schema.format("email", "city"),
    }
    changes = [
        change("rename", "email", "mail", of=USERS),
        change("rename", "email", "address", of=staged),
        change("rename", "city", "town", of=staged),
    ]
    made = Packaged(changes, USERS, staged, project=ProjectFiles(files))
    (tmp_path / "models").mkdir()
    for path, text in files.items():
        (tmp_path / path).write_text(text)
    for path in sorted(path for path in made.files if path.endswith(".patch")):
        subprocess.run(["git", "apply"], input=made.files[path].encode(), cwd=tmp_path, check=True)
    assert {path: (tmp_path / path).read_text() for path in files} == {
        "models/staged.sql": "select id, mail as address, city as town, 1 as age from shop.users\n",
        "models/mart.sql": "select address as email, town as city from {{ ref('staged') }}\n",
        "models/schema.yml": schema.format("address", "town"),
    }


@pytest.mark.parametrize("platform", ["duckdb", "cockroachdb", "snowflake"])
@pytest.mark.parametrize("stated", [("add", "note", "TEXT"), ("require", "city"), ("drop",)])
def test_a_change_of_one_script_is_proved_and_an_idle_script_fails(stated, platform):
    people = table("main.people", platform, **COLUMNS)
    part = Packaged([change(*stated, of=people)], people).part(1)
    assert part.states() == {"migration builds": "pass", "rollback": "pass"}
    idle = "SELECT 1;"
    assert part.states(**{"1_apply/people.sql": idle})["migration builds"] == "fail"
    assert part.states(**{"rollback/undo.sql": idle})["rollback"] == "fail"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ([("rename", None, "folk")], "rewrites no table's name"),
        ([("rename", None, "folk"), ("drop", "city")], "an earlier change renames the table"),
        ([("require", "id")], "NOT NULL already"),
    ],
)
def test_a_change_with_no_script_says_why_and_passes_no_check(changes, reason):
    made = Packaged([change(*each) for each in changes], PEOPLE)
    assert not [path for path in made.files if path.endswith(".sql")]
    assert reason in made.files["README.md"].replace("\\", "")
    assert made.states() == {"not_run"}
