import pytest

from guards.sql.writes import written_tables


@pytest.mark.parametrize(
    ("dialect", "sql", "written"),
    [
        ("postgres", "select a from s.t where note = 'insert into s.u'", ""),
        ("postgres", "select a from s.t for update", ""),
        ("postgres", "with gone as (delete from s.t returning a) insert into u select 1", "s.t u"),
        ("postgres", "create table S.U (a) as select a from s.t; update v set a = 1", "s.u v"),
        ("snowflake", "merge into s.u u using s.t on u.a = t.a when matched then delete", "s.u"),
        ("snowflake", "insert all into u into v select a from t", "u v"),
        ("tsql", "update x set a = t.a from s.u x join s.t t on t.id = x.id", "s.u"),
        ("tsql", "select a into s.u from s.t", "s.u"),
        ("mysql", "delete x from s.u x join s.t on t.a = x.a", "s.u"),
        ("hive", "insert overwrite table s.u select a from s.t", "s.u"),
    ],
)
def test_the_tables_that_a_statement_writes(dialect, sql, written):
    found = {".".join(name) for name in written_tables(sql, dialect)}
    assert found == set(written.split())


def test_a_text_that_does_not_parse_may_write_any_name_after_a_verb():
    assert ("s", "u") in written_tables('insert into "s"."u" select (((', "postgres")
