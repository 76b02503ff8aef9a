from pathlib import Path

import duckdb
import pytest

from agent_graph.adapters import repairs
from agent_graph.runtime.replay import replay
from guards.core.errors import InputError
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.approvals import stored
from tests.support.homes import files_holding
from tests.support.incidents import contain

ORDERS, MART = dataset_urn("postgres", "shop.orders"), dataset_urn("postgres", "shop.mart")
SHOP = [
    *m.dataset(ORDERS, {"id": "INT", "amount": "NUMERIC(12,2)", "note": "TEXT", "day": "DATE"}),
    *m.dataset(
        MART,
        {"total": "INT", "n": "TEXT"},
        edges=[(ORDERS, "amount", "total"), (ORDERS, "note", "n")],
    ),
]
BAD = "id,amount,note\n1,10.50,a\n2,-7431.29,b\n3,-1,c\n4,-2,d\n5,99,newer than the backup\n"
TRUSTED = "id,amount\n1,10.50\n2,20\n3,30\n4,40\n"
RESTORE = """select b.* replace (case when b.amount < 0 then t.amount else b.amount end as amount)
from bad b left join trusted t using (id);"""


@pytest.fixture
def recover(open_warrant, catalog):
    def run(
        *sql, bad=BAD, trusted=TRUSTED, rule="amount >= 0", column="amount", more=(), approve=False
    ):
        warrant = open_warrant(catalog(SHOP, *more))
        contained = warrant.run(contain(ORDERS, column, rule)).run
        if approve:
            warrant.approve(contained)
        files = {"bad.csv": bad, "trusted.csv": trusted} | {
            f"{n}.sql": s for n, s in enumerate(sql)
        }
        for name, text in files.items():
            if isinstance(text, str):
                Path(name).write_text(text, encoding="utf-8")
        names = [f"{n}.sql" for n in range(len(sql))]
        return warrant.recover(
            contained, bad="bad.csv", trusted=trusted and "trusted.csv", repairs=names, key=["ID"]
        )

    return run


def failed(report):
    return [check.name for check in report.checks if check.state == "fail"]


def test_a_real_repair_is_certified_and_no_row_reaches_the_home(recover, tmp_path, cli):
    report = recover("select * replace (abs(amount) as amount) from bad", RESTORE)
    assert (report.verdict, report.details["repair"]["name"], failed(report)) == (
        "verified",
        "1.sql",
        [],
    )
    assert cli("verify", report.warrant).status == 0
    assert files_holding(tmp_path / "home", "7431.29") == []
    Path("bad.csv").unlink()
    assert replay(Path(report.trace)).checks == report.checks


@pytest.mark.parametrize(
    ("sql", "broken", "number"),
    [
        (
            "select * replace (greatest(amount, 0) as amount) from bad",
            "values match row by row",
            "0.00 against 90.00",
        ),
        ("select * replace (abs(amount) as amount) from bad", "totals match", "3 rows off"),
        (
            "select * replace (if(amount < 0, null, amount) as amount) from bad",
            "values match row by row",
            "3 rows",
        ),
        ("select * from bad where amount >= 0", "no key is lost or invented", "3 lost"),
        (
            "select * replace (if(amount < 0, 60 - 10 * id, amount) as amount) from bad",
            "values match row by row",
            "2 rows off",
        ),
        ("select * from bad", "the repair removes it", "3 rows still fail"),
        (
            RESTORE.replace(";", " union all select 6, 1, 'x'"),
            "no key is lost or invented",
            "1 invented",
        ),
        (RESTORE.replace(";", ", range(2)"), "no key is lost or invented", "5 repeated"),
        (RESTORE.replace("else b.amount", "else 1"), "good rows are untouched", "2 good rows"),
        (
            RESTORE.replace("as amount)", "as amount, 'x' as note)"),
            "other columns are untouched",
            "5 rows",
        ),
    ],
)
def test_a_false_repair_is_rejected_with_the_numbers(recover, sql, broken, number):
    report = recover(sql)
    assert (report.verdict, report.writes, report.warrant) == ("rejected", (), None)
    assert broken in failed(report)
    assert number in " ".join(check.detail for check in report.checks)


def test_a_repair_cannot_touch_files_or_vary_or_run_for_ever(recover, tmp_path, monkeypatch):
    monkeypatch.setattr(repairs, "SECONDS_A_REPAIR", 1)
    causes = {
        "select * from read_csv('trusted.csv')": "may read only",
        "select * from 'trusted.csv'": "may read only",
        "copy bad to 'leak.csv'": "one SELECT",
        "select * from bad; copy bad to 'leak.csv'": "one SELECT",
        "select * replace (random() as amount) from bad": "uses random",
        "select * from bad where current_date > '2000-01-01'": "uses current_date",
        "select * from bad where age(date '2000-01-01') > interval 1 day": "uses age",
        "select * from bad using sample 3": "a sample",
        "select id from bad": "must return the columns",
        "select * replace (note::int as amount) from bad": "fails on the rows (Conversion)",
        "select bad.* from bad, range(10000000000000) r(n) where n + id < 0": "time limit",
    }
    rows = recover(*causes).tables[0].rows
    assert [
        cause in reason for cause, (_, _, reason) in zip(causes.values(), rows, strict=True)
    ] == [True] * len(causes)
    assert not (tmp_path / "leak.csv").exists()


def test_the_sandbox_refuses_files_even_if_a_repair_got_past_the_parser(recover, monkeypatch):
    monkeypatch.setattr("guards.jobs.recovery.measure.objection_to", lambda *_: None)
    assert "Permission" in recover("select * from read_csv('bad.csv')").checks[0].detail


def test_without_trusted_rows_changed_values_are_not_certified(recover):
    report = recover("select * replace (abs(amount) as amount) from bad", trusted=None)
    assert (report.verdict, [c.state for c in report.checks[-3:]]) == ("rejected", ["not_run"] * 3)


def test_trusted_rows_must_cover_every_bad_row(recover):
    report = recover(
        RESTORE.replace("t.amount", "coalesce(t.amount, 0)"), trusted="id,amount\n2,20\n"
    )
    assert failed(report) == ["trusted rows cover every bad row"]


def test_duplicates_are_judged_by_key(recover):
    options = {"rule": "unique(id)", "column": "id", "trusted": None}
    pick = "select * from bad qualify row_number() over (partition by id order by amount) = 1"
    assert recover(pick, bad="id,amount\n1,5\n1,5\n2,6\n", **options).verdict == "verified"
    conflicting = "id,amount\n1,5\n1,7\n2,6\n"
    assert recover(pick, bad=conflicting, **options).verdict == "rejected"
    assert (
        recover(pick, bad=conflicting, **options | {"trusted": "id,amount\n1,5\n"}).verdict
        == "verified"
    )


def test_with_no_rule_the_trusted_rows_show_what_is_wrong(recover):
    cents = "id,amount\n1,1050\n2,2000\n9,5\n"
    sql = "select * replace (if(id < 9, amount / 100, amount) as amount) from bad"
    report = recover(sql, bad=cents, rule=None, approve=True)
    assert (report.verdict, "vouches for 1 row" in report.message) == ("verified", True)
    assert "incident_resolution" not in {write.kind for write in report.writes}


def test_trusted_rows_that_lack_a_column_do_not_choose_between_copies_that_differ_in_it(recover):
    pick = "select * from bad qualify row_number() over (partition by id order by note) = 1"
    bad = "id,amount,note\n1,5,paid\n1,5,cancelled\n"
    report = recover(pick, bad=bad, trusted="id,amount\n1,5\n", rule="unique(id)", column="id")
    assert failed(report) == ["trusted rows cover every bad row"]


def test_long_whole_numbers_are_compared_exactly(recover):
    wide = m.dataset(ORDERS, {"id": "INT", "amount": "BIGINT"})
    rows = {"bad": "id,amount\n1,-1\n", "trusted": f"id,amount\n1,{2**60 + 1}\n"}
    report = recover(f"select id, {2**60} as amount from bad", more=[wide], **rows)
    assert "values match row by row" in failed(report)


def test_the_rule_cannot_be_loosened_at_recovery(open_warrant, catalog):
    warrant = open_warrant(catalog(SHOP))
    run = warrant.run(contain(ORDERS, "amount", "amount >= 0")).run
    with pytest.raises(InputError, match="leave out --rule"):
        warrant.recover(run, "amount > -5", bad="bad.csv", repairs=["0.sql"], key=["id"])


@pytest.mark.parametrize(
    "trusted",
    [
        "\ufeffID;Amount\r\n1;10,50\r\n2;20\r\n;\r\n3;30,00\r\n4;40\r\n\r\n",
        "Backup of orders,\n\n id , amount\n1, 10.50\n2,20\n3,30\n4,40\n",
        'id\tamount\tday\n1\t10.5\t31.01.2030\n2\t20\t01.02.2030\n3\t30\tNULL\n4\t40\t\n7\t"1,234.50"\t\n',
    ],
)
def test_rows_as_people_save_them_give_the_clean_result(recover, trusted):
    assert recover(RESTORE, trusted=trusted).checks == recover(RESTORE).checks


def test_parquet_is_known_by_its_content(recover):
    Path("rows.csv").write_text(TRUSTED)
    duckdb.sql("copy (from 'rows.csv') to 'trusted.csv' (format parquet)")
    assert recover(RESTORE, trusted=True).verdict == "verified"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("id,amount,notes\n1,2,3\n", "`notes`, which the table lacks: call it `note`"),
        ("id,note\n1,a\n", "no column amount"),
        ("id,amount\n1,plenty\n", "1 value that DECIMAL(12,2) cannot hold"),
        ("id,amount\n1.5,1\n", "cannot hold"),
        ("id;amount\n1;1,234\n", "reads both with a decimal comma and a decimal point"),
        ("id;amount\n1;1.234\n", "reads both with a decimal comma and a decimal point"),
        ("id;amount\n1.000;1\n", "reads both with a decimal comma and a decimal point"),
        ("id,amount,day\n1,1,01/02/24\n", "export dates as 2030-01-31"),
        ("id,amount,day\n1,1,01/02/2030\n", "day first and month first"),
        ("id,amount\n1,1\n1,2\n", "repeat a key"),
        ("id,amount\n1,2,3\n", "not well-formed at line 2"),
        ("", "no header"),
    ],
)
def test_rows_that_do_not_fit_get_a_message_that_names_the_cause(recover, bad, cause):
    report = recover(RESTORE, bad=bad)
    assert (report.exit_status, cause in report.message, "plenty" in report.message) == (
        2,
        True,
        False,
    ), report.message


@pytest.mark.parametrize(
    ("column", "second", "released"),
    [
        ("id", ["FAILURE", "SUCCESS"], True),
        ("id", ["SUCCESS", "ERROR"], False),
        ("id", [], True),
        ("amount", ["SUCCESS", "ERROR"], False),
        ("amount", [], False),
    ],
)
def test_the_release_waits_for_failed_assertions_and_its_own(recover, column, second, released):
    checks = (
        m.assertion("urn:li:assertion:rows", ORDERS, results=["SUCCESS"]),
        m.assertion("urn:li:assertion:nulls", ORDERS, column, results=second),
    )
    report = recover(RESTORE, more=checks, approve=True)
    kinds = {write.kind for write in report.writes}
    assert (report.verdict, {"tag_removal", "incident_resolution"} <= kinds) == (
        "verified",
        released,
    )


def test_one_release_does_not_lift_another_incidents_quarantine(recover, open_warrant, tmp_path):
    release = recover(RESTORE, approve=True)
    source = tmp_path / "catalog-0.json"
    warrant = open_warrant(source)
    other = warrant.approve(warrant.run(contain(ORDERS, "note")).run)
    assert warrant.approve(release.run).decision_status == 0

    def tags():
        [entity] = stored({"home": tmp_path / "home", "catalog": [str(source)]}, [MART])[MART]
        return sorted(each["tag"].split("-")[1] for each in entity["globalTags"]["value"]["tags"])

    assert tags() == ["Hold", "Quarantine"]
    warrant.undo(other.run)
    assert tags() == []


def test_a_success_from_before_the_incident_does_not_release(recover):
    earlier = m.assertion("urn:li:assertion:range", ORDERS, "amount", results=["SUCCESS"])
    report = recover(RESTORE, more=[earlier], approve=True)
    assert "has not run since the incident" in report.message
    assert "incident_resolution" not in {write.kind for write in report.writes}
