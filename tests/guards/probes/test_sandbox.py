import duckdb
import pytest

from guards.probes.sandbox import identifier, literal, open_sandbox


def test_sql_can_neither_read_nor_write_files(tmp_path):
    (tmp_path / "rows.csv").write_text("a\n1\n")
    with pytest.raises(duckdb.PermissionException):
        open_sandbox().execute(f"FROM read_csv('{tmp_path}/rows.csv')")
    with pytest.raises(duckdb.PermissionException):
        open_sandbox().execute(f"COPY (SELECT 1) TO '{tmp_path}/out.csv'")


def test_sql_cannot_change_the_configuration():
    with pytest.raises(duckdb.InvalidInputException, match="locked"):
        open_sandbox().execute("SET memory_limit = '64GiB'")


def test_a_runner_opens_one_folder_and_no_other(tmp_path):
    (tmp_path / "open").mkdir()
    connection = open_sandbox(folders=[str(tmp_path / "open")])
    connection.execute(f"COPY (SELECT 1) TO '{tmp_path}/open/out.csv'")
    with pytest.raises(duckdb.PermissionException):
        connection.execute(f"COPY (SELECT 1) TO '{tmp_path}/open/../out.csv'")


def test_quoted_text_stays_text():
    text, name = "it's\0 \\ --", 'a"; b'
    result = open_sandbox().execute(f"SELECT {literal(text)} AS {identifier(name)}")
    assert (result.description[0][0], result.fetchall()) == (name, [(text,)])
