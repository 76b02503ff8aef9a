import re

import pytest

from agent_graph.web import api, chat, pages
from agent_graph.web.middleware import MAX_BODY_BYTES
from agent_graph.web.users import Users

BAD_VALUES = "orders.coupon has bad values"


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def cookie_of(site, token=None):
    answer = site.get(site.link(token).removeprefix(site.url), None)
    return {"Cookie": answer.headers["set-cookie"].partition(";")[0]}


def test_every_route_needs_a_valid_token(site):
    routes = [route for module in (api, chat, pages) for route in module.router.routes]
    assert len(routes) > 10
    for route in routes:
        (method,), path = route.methods, re.sub(r"\{.*?\}", "last", route.path)
        assert refusal(site.send(method, path, None)) == (401, "no_token"), path
        assert refusal(site.send(method, path, "wrong")) == (401, "bad_token"), path
    assert site.get(f"/v1/runs?token={site.token}", None).status_code == 401


def test_the_link_becomes_a_cookie_that_scripts_cannot_read(site):
    answer = site.get(f"/sign-in?token={site.token}", None)
    assert (answer.status_code, answer.headers["location"]) == (303, "/")
    assert {"HttpOnly", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    page = site.get("/", None, headers=cookie_of(site))
    assert page.status_code == 200
    assert site.token not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "set-cookie" not in site.get("/sign-in?token=wrong", None).headers
    behind_tls = {"Origin": "https://warrant.test", "Sec-Fetch-Site": "same-origin"}
    answer = site.send("POST", "/session", None, behind_tls, json={"token": site.token})
    assert "Secure" in answer.headers["set-cookie"]


def test_a_reader_may_ask_but_not_decide(site):
    reader = site.add_user("reader")
    report = site.start(BAD_VALUES, reader)
    address = f"/v1/runs/{report['run']}"
    assert refusal(site.post(f"{address}/approve", reader, digest=report["digest"])) == (
        403,
        "forbidden",
    )
    for action in ("reject", "undo"):
        assert refusal(site.post(f"{address}/{action}", reader)) == (403, "forbidden")
    for command in ("/approve", "/reject"):
        assert "ask an approver" in site.post("/chat", reader, line=f"{command} last").text
    assert site.get(address, reader).json() == report


def test_a_removed_user_is_out_at_once(site):
    token = site.add_user("leaver")
    cookie = cookie_of(site, token)
    assert site.get("/v1/runs", None, headers=cookie).status_code == 200
    Users(site.warrant.settings.home).remove("leaver")
    assert site.get("/v1/runs", token).status_code == 401
    assert site.get("/v1/runs", None, headers=cookie).status_code == 401


def test_a_cookie_acts_only_from_our_own_pages(site):
    def attempt(headers):
        return refusal(site.post("/v1/runs/none/reject", None, cookie_of(site) | headers))

    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": f"{site.url}0"},
        {"Origin": site.url, "Sec-Fetch-Site": "same-site"},
        {"Origin": site.url, "Sec-Fetch-Site": "cross-site"},
    ):
        assert attempt(headers) == (403, "cross_site"), headers
    assert attempt({"Origin": site.url}) == (404, "unknown_run")
    foreign = {"Origin": "http://elsewhere.test"}
    assert (
        site.send("POST", "/session", None, foreign, json={"token": site.token}).status_code == 403
    )


def test_only_named_hosts_are_answered(serve):
    site = serve("demo", hosts=["Warrant.test"])
    for host in ("elsewhere.test", "localhost.elsewhere.test", "localhost:1@elsewhere.test", ""):
        assert refusal(site.get("/v1/runs", headers={"Host": host})) == (400, "foreign_host")
    for host in ("warrant.test", "WARRANT.test:8443", "localhost:1", "[::1]", "[::1]:80"):
        assert site.get("/v1/runs", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("wrap", [bytes, lambda body: iter([body])], ids=["stated", "chunked"])
def test_a_body_over_the_limit_is_refused(site, wrap):
    body = wrap(b" " * (MAX_BODY_BYTES + 1))
    assert refusal(site.send("POST", "/v1/runs", content=body)) == (413, "too_large")
