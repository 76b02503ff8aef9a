import io
import zipfile

import pytest

from tests.support.browser import browser_page
from tests.support.holds import SHOP, failure, held, open_incidents, repaired, tags


@pytest.fixture
def site(serve, catalog):
    return serve(catalog(*SHOP))


def test_the_route_and_the_page_say_what_is_held(site):
    run = held(site.warrant, "price").run
    answers = [site.get(f"/v1/holds?dataset={name}") for name in ("by_price", "by_units", "nope")]
    assert [each.json().get("answer") for each in answers] == ["held", "not_held", None]
    assert [each.status_code for each in answers] == [200, 200, 400]
    assert f'href="/runs/{run}"' in site.get("/holds").text
    assert site.get("/v1/holds", None).status_code == 401


def test_only_an_approver_has_writes_waiting_for_them(site):
    decided, waiting = held(site.warrant, "price").run, site.warrant.run(failure("units")).run
    page = site.get("/runs?waiting=true&job=&outcome=&table=sales").text
    assert (waiting in page, decided in page, "shop.sales" in page) == (True, False, True)
    assert site.get("/v1/runs?waiting=true", site.add_user("reader")).json()["runs"] == []


def test_a_run_that_read_its_requester_s_files_is_not_judged_again_for_another(site):
    release = repaired(site.warrant, held(site.warrant, "price").run, "price")
    assert site.post(f"/v1/runs/{release.run}/again").status_code == 403


@pytest.mark.slow
def test_the_archive_of_fixtures_verifies(serve, cli):
    site = serve("demo")
    run = site.start("give me test data for orders")["run"]
    zipfile.ZipFile(io.BytesIO(site.get(f"/v1/runs/{run}/archive").content)).extractall("got")
    for name in ("manifest.json", "warrant.json"):
        assert cli("verify", f"got/{name}", "--catalog", "demo").status == 0


@pytest.mark.slow
def test_a_second_tab_s_stale_approve_writes_nothing(site):
    warrant = site.warrant
    run, twin = (warrant.run(failure("price")).run for _ in range(2))
    with browser_page() as first:
        context = first.context.browser.new_context()
        context.clock.install()  # Stopped, so that no tab refreshes itself in time.
        context.clock.pause_at(4_000_000_000)
        tabs = [context.new_page() for _ in range(3)]
        tabs[0].goto(site.link())
        for tab, shown in zip(tabs, (run, run, twin), strict=True):
            tab.goto(f"{site.url}/runs/{shown}")

        def press(tab, name):
            tab.get_by_role("button", name=name).click()
            return tab.locator("#news").inner_text()

        assert "Approved by tester" in press(tabs[0], "Approve these writes")
        assert tabs[0].evaluate("document.activeElement.id") == "news"
        release = warrant.approve(repaired(warrant, run, "price").run)
        record = warrant.show(run)

        assert "Already approved" in press(tabs[1], "Approve these writes")
        assert "out of date" in press(tabs[2], "Approve these writes")
        assert (tags(warrant), open_incidents(warrant), warrant.show(run)) == ({}, [], record)
        assert tabs[1].inner_text("h1").lower().endswith("released")
        assert tabs[1].locator(f'#hold a[href="/runs/{release.run}"]').count() == 1
        assert tabs[1].locator("#writes button").count() == 0

        context.clock.run_for(16_000)
        tabs[0].locator("#news", has_text="out of date").wait_for()
        tabs[2].get_by_role("button", name="Judge it again").click()
        tabs[2].get_by_role("button", name="Approve these writes").wait_for()
        tabs[2].set_viewport_size({"width": 360, "height": 700})
        held(warrant, "units")
        for path in ("/runs", "/holds", "/events"):
            tabs[2].goto(site.url + path)
            assert tabs[2].evaluate("document.documentElement.scrollWidth") == 360
