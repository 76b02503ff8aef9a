import pytest

from agent_graph.demo.services import serve_routes
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.approvals import stored
from tests.support.browser import browser_page

CUSTOMERS = dataset_urn("postgres", "shop.customers")
BAD_VALUES = "orders.coupon has bad values"

pytestmark = pytest.mark.slow


@pytest.fixture
def page():
    with browser_page() as page:
        page.set_default_timeout(60_000)
        yield page


def say(page, line):
    before = page.locator(".reply").count()
    page.get_by_label("Your goal or answer").fill(line)
    page.keyboard.press("Enter")
    reply = page.locator(".reply").nth(before)
    reply.wait_for()
    return reply


def attributes(page, selector, name):
    return [each.get_attribute(name) for each in page.locator(selector).all()]


def test_a_goal_is_typed_clarified_read_approved_and_written(page, site):
    page.goto(site.link(site.add_user("second", approver=True)))
    assert page.url == f"{site.url}/"
    assert page.evaluate("document.cookie") == ""
    assert "Local catalog" in page.inner_text("#origin")

    say(page, "rename email to contact_email")
    page.get_by_role("button", name="postgres:shop.customers").click()
    page.get_by_role("link", name="Review and approve").click()
    page.wait_for_selector("#downloads")
    page.wait_for_load_state()

    report = site.warrant.show("last")
    drawn = "#lineage [data-urn][data-exposure]"
    picture = dict(
        zip(*(attributes(page, drawn, f"data-{n}") for n in ("urn", "exposure")), strict=True)
    )
    judged = {entry.urn: entry.exposure for entry in report.impact if entry.urn in picture}
    assert "exposed" in judged.values()
    assert judged.items() <= picture.items()
    assert report.digest in page.inner_text("#writes")
    assert set(attributes(page, ".write", "data-state")) == {"proposed"}

    def in_catalog():
        return repr(stored(site.warrant.settings.model_dump(), [CUSTOMERS]))

    assert "Warrant-Migration-Approved" not in in_catalog()
    page.get_by_role("button", name="Approve these writes").press("Enter")
    page.get_by_role("button", name="Undo").wait_for()
    assert attributes(page, ".write", "data-state") == ["applied"] * len(report.writes)
    assert "Warrant-Migration-Approved" in in_catalog()
    assert site.warrant.show("last").approval.by == "second"

    page.get_by_text("One by one").click()
    with page.expect_download() as download:
        page.locator("#downloads").get_by_role("link", name="1_expand/").click()
    assert "contact_email" in download.value.path().read_text()

    page.get_by_role("link", name="Chat").click()
    page.wait_for_selector(".reply")
    assert "customers is owned by" in say(page, "who owns it?").inner_text()
    assert site.warrant.show("last").plan["datasets"] == [CUSTOMERS]
    assert page.get_by_role("button", name="postgres:shop.customers").is_disabled()


def test_markup_in_names_and_goals_stays_text(page, serve, catalog):
    markup = '"><img src=x onerror=alert`1`><b id=injected>'
    source, other = (dataset_urn("postgres", f"{each}{markup}.orders") for each in "ab")
    columns = {"note": "TEXT"}
    view = m.dataset(
        dataset_urn("postgres", markup),
        columns,
        upstreams=[source],
        edges=[(source, "note", "note")],
    )
    site = serve(catalog(m.dataset(source, columns), m.dataset(other, columns), view))

    def is_text():
        shown = page.inner_text("main")
        return "<b id=injected>" in shown and not page.locator("main img, #injected").count()

    page.goto(site.link())
    say(page, f"/{markup.replace(' ', '/')}")
    say(page, "orders.note has bad values")
    assert is_text()
    page.goto(f"{site.url}/runs/last")
    assert is_text()
    page.locator(".choices button").first.click()
    page.wait_for_selector("#lineage")
    page.wait_for_load_state()
    assert site.warrant.show("last").plan["datasets"] == [source]
    assert is_text()
    page.goto(site.url)
    say(page, "/show")
    say(page, markup)
    assert is_text()
    page.goto(f"{site.url}/runs")
    assert is_text()


def test_a_team_signs_in_and_a_refusal_is_shown_beside_the_button(page, serve, tmp_path):
    (tmp_path / "policy.toml").write_text("[approval]\nsecond_person = true\n")
    site = serve("demo", policy=tmp_path / "policy.toml")
    run = site.start(BAD_VALUES)["run"]

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.wait_for_load_state()
        page.keyboard.press("Enter")

    page.goto(f"{site.url}/runs/{run}")
    sign_in("wrong")
    assert "not valid" in page.get_by_role("alert").inner_text()
    sign_in(site.add_user("reader"))
    page.locator("#writes", has_text="await an approver").wait_for()
    assert page.locator("#writes button:visible").count() == 0

    page.wait_for_load_state()
    page.click(".account summary")
    page.get_by_role("button", name="Sign out").click()
    sign_in(site.token)
    page.wait_for_selector("#downloads")
    page.wait_for_load_state()
    page.get_by_role("button", name="Approve these writes").click()
    assert "asks for a second person" in page.inner_text("#writes [role=alert]")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reject").click()
    page.wait_for_selector("#writes .badge.rejected")
    assert site.warrant.show(run).approval.state == "rejected"

    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", "/runs"):
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_page_on_another_port_cannot_use_the_cookie(page, site):
    run = site.start(BAD_VALUES)["run"]
    page.goto(site.link())
    with serve_routes({}) as elsewhere:
        page.goto(elsewhere)
        page.set_content(f'<form method=post action="{site.url}/v1/runs/{run}/reject"><button>')
        with page.expect_response(f"{site.url}/**") as answered:
            page.click("button")
    assert "warrant-" in answered.value.request.all_headers()["cookie"]
    assert answered.value.status == 403
    assert site.warrant.show(run).approval.state == "pending"


def test_an_on_call_goes_from_a_dashboard_to_a_hold_in_a_chat_that_is_kept(page, site):
    page.goto(site.link(site.add_user("on-call", approver=True)))
    assert "order_total" in say(page, "the revenue dashboard looks wrong").inner_text()
    page.reload()
    assert "load_orders" in say(page, "it has negative values").locator("table").inner_text()
    assert "applied" in say(page, "/approve").inner_text().lower()
    assert "Finance" in say(page, "draft a message to the owners").inner_text()
    assert site.warrant.holds("fct_revenue").answer == "held"
    page.get_by_role("button", name="New chat").click()
    page.locator(".reply").first.wait_for(state="detached")
    page.reload()
    assert page.locator(".said").count() == 0


def test_a_page_whose_browser_signed_in_as_another_approves_nothing(page, site):
    page.goto(site.link(site.add_user("first", approver=True)))
    say(page, BAD_VALUES)
    page.request.get(site.link(site.add_user("second", approver=True)))
    assert "now signed in as second" in say(page, "/approve last").inner_text()
    assert site.warrant.show("last").approval.state == "pending"
