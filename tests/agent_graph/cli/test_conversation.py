"""A conversation keeps its place across lines, and across processes."""

import io

import pytest


@pytest.fixture
def chat(cli, monkeypatch):
    def replies(*lines):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
        said = cli("chat", "--catalog", "demo").stdout.replace("answer> ", "warrant> ")
        return [" ".join(each.split()) for each in said.split("warrant> ")[1:]]

    return replies


def test_from_a_wrong_dashboard_to_a_hold_and_a_message(chat, cli):
    found, contained, approved, message = chat(
        "the revenue dashboard looks wrong",
        "it has negative values",
        "/approve",
        "draft a message to the owners",
    )
    assert "postgres orders: the runbook says to check order_total" in found
    assert "order_total >= 0" in contained
    assert "APPROVED" in approved
    assert "Finance" in message
    assert cli("holds", "fct_revenue", "--catalog", "demo").status == 1
    assert "UNDONE" in chat("/undo")[0]


def test_the_column_outlasts_a_question_a_lost_line_and_a_restart(chat):
    chat("who uses orders.coupon?", "who owns it?", "purple monkey dishwasher")
    assert "drop coupon in postgres:shop.orders" in chat("and if I drop it?")[0]


def test_approve_means_the_run_last_shown(chat, cli):
    first = cli("change", "drop", "orders", "gift_message", "--catalog", "demo", "--json").json
    *_, approved = chat("drop customers.legacy_code", f"/show {first['run']}", "blorp", "/approve")
    assert first["run"] in approved
    assert cli("show", first["run"], "--json").json["approval"]["state"] == "approved"


def test_a_non_answer_picks_no_table(chat):
    *_, again = chat("who owns orders?", "drop note from the zebras table", "not sure")
    assert "zebras" in again
    assert "shop.orders" not in again


def test_a_new_start_forgets_the_subject(chat):
    assert "Which table" in chat("who owns orders?", "/new", "what feeds it?")[-1]


def test_to_cancel_is_no_error(chat):
    assert chat("who owns payments?", "cancel")[1] == "cancel Cancelled. Nothing was judged."
