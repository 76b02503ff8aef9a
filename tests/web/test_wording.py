"""What the pages say, and that a slip costs the user nothing."""

from pathlib import Path

import pytest

from agent_graph.event_queue.attempt import attempt
from agent_graph.runtime.request import Request
from guards.core.plan import Plan
from tests.support import events as e
from tests.support.browser import browser_page
from tests.support.dbt_shop import new_repository
from tests.support.holds import SHOP, failure, repaired
from tests.support.runs import check, verify_request
from tests.web.test_api import chatting


@pytest.fixture
def site(serve, catalog):
    return serve(catalog(*SHOP, *e.tables(1)), event_secret=e.SECRET)


def worked(site, name, **event):
    run = site.send("POST", "/v1/events", None, **e.signed(name, e.event(0, **event))).json()["run"]
    attempt(site.warrant.event_queue(), run, 1, "here", back_off=())
    return run


def test_an_event_stands_out_until_a_person_has_decided(site):
    run = worked(site, "one")
    page = site.get("/events").text
    assert ("waits for a person</span>" in page, ">done<" in page) == (True, False)
    site.warrant.approve(run)
    page = site.get("/events").text
    assert ("waits for a person" in page, ">done<" in page, ">held<" in page) == (False, True, True)


def test_a_dead_letter_s_own_page_has_a_retry_that_leads_to_its_result(site):
    run = worked(site, "one", dataset="gone")
    page = site.get(f"/runs/{run}", follow_redirects=True).text
    assert f'/v1/events/{run}/retry" data-then="/events?run="' in page
    assert site.post(f"/v1/events/{run}/retry").json()["run"] == run
    assert "data-unfinished" in site.get(f"/events?run={run}").text


def test_next_goes_once_it_was_done_and_a_verified_repair_is_listed(site):
    run = site.warrant.run(failure("price")).run
    assert "Next:" in page_of(site, run)
    site.warrant.approve(run)
    repair = repaired(site.warrant, run, "price").run
    assert f'Repair verified in run <a href="/runs/{repair}">' in site.get("/holds").text
    site.warrant.approve(repair)
    assert ("Next:" in page_of(site, run), "Next:" in page_of(site, repair)) == (False, False)


def page_of(site, run):
    return site.get(f"/runs/{run}").text


def test_a_lease_s_page_names_its_file_and_a_verdict_is_in_words(site):
    Path("totals.sql").write_text("select price from shop.sales")
    taken = site.warrant.run(Request(plan=Plan(job="lease"), inputs={"take": ["totals.sql"]}))
    assert " in .<" not in page_of(site, taken.run)
    valid = site.warrant.run(verify_request(["totals.sql"]))
    assert (valid.verdict, "totals.sql.lease.json" in page_of(site, valid.run)) == ("valid", True)
    Path("totals.sql").write_text("select units from shop.sales")
    broken = site.warrant.run(verify_request(["totals.sql"]))
    head = page_of(site, broken.run).partition('class="facts')[0].partition("<main")[2]
    assert ("_" in broken.verdict, broken.verdict in head, "`" in head) == (True, False, False)


def test_a_gate_s_page_names_its_branch_and_file(site):
    model = Path("project/models/by_both.sql")
    files = {"dbt_project.yml": "name: shop", "models/by_both.sql": "select 1 as price, 2 as units"}
    new_repository(Path("project").absolute(), files)
    model.write_text("select 1 as price")
    report = check(site.warrant, "project", "main")
    for run in (report.run, report.results[0].run):
        page = page_of(site, run).partition('id="trace"')[0]
        assert ("<code>main (" in page, "models/by_both.sql" in page) == (True, True)


def test_to_cancel_is_no_error(serve):
    say = chatting(serve("demo"))
    say("who owns payments?")
    reply = say("cancel")
    assert ("Cancelled." in reply, "error" in reply) == (True, False)


@pytest.mark.slow
def test_after_an_ended_sign_in_the_line_is_kept_and_there_is_a_way_back(site):
    with browser_page() as page:
        page.goto(site.link())
        page.context.clear_cookies()
        line = page.get_by_label("Your goal or answer")
        line.fill("who owns sales?")
        line.press("Enter")
        link = page.get_by_role("link", name="Sign in again")
        link.wait_for()
        assert line.input_value() == "who owns sales?"
        link.click()
        page.get_by_label("Token").wait_for()
