import httpx
import pytest

from agent_graph.local_catalog import serve_catalog, server
from guards.core.errors import InputError
from tests.agent_graph.local_catalog.clients import open_gms, table
from tests.support.metadata import dataset, tag_list

ORDERS = table("orders")
BATCH = [{"urn": ORDERS, "globalTags": {"value": tag_list(["a"])}}]


@pytest.mark.parametrize("headers", [{"Origin": "https://example.com"}, {"Host": "example.com"}])
def test_request_from_a_web_page_is_refused(serve, headers):
    gms = serve(dataset(ORDERS))
    reply = gms.http.post("/openapi/v3/entity/dataset", json=BATCH, headers=headers)
    assert reply.status_code == 403
    assert gms.tags(ORDERS) == set()


@pytest.mark.parametrize(
    ("route", "content", "status"),
    [
        ("/relationships", "{}", 404),
        ("/entities?action=search", "{}", 404),
        ("/api/graphql", "{", 400),
        ("/api/graphql", "[]", 400),
        ("/openapi/v3/entity/dataset/batchGet", "7", 400),
        ("/openapi/v3/entity/chart/batchGet", f'[{{"urn": "{ORDERS}"}}]', 400),
    ],
)
def test_bad_request_gets_a_reason_and_the_next_is_served(serve, route, content, status):
    gms = serve(dataset(ORDERS))
    reply = gms.http.post(route, content=content)
    assert (reply.status_code, bool(reply.json()["message"])) == (status, True)
    assert gms.http.get("/config").is_success


def test_oversized_request_is_refused(serve, monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST_BYTES", 10)
    assert serve().http.post("/openapi/v3/entity/dataset", json=BATCH).status_code == 413


def test_busy_port_is_named(home):
    with open_gms(home, "local") as gms:
        port = httpx.URL(gms.url).port
        with (
            pytest.raises(InputError, match=f"port {port}"),
            serve_catalog(["local"], home, port=port),
        ):
            pass


def test_connection_is_kept_alive_quietly_and_ends_with_the_server(home, capfd):
    with httpx.Client(trust_env=False) as http:
        with serve_catalog(["local"], home) as served:
            streams = [http.get(f"{served.url}/config").extensions["network_stream"] for _ in "12"]
            assert streams[0] is streams[1]
        with pytest.raises(httpx.TransportError):
            http.get(f"{served.url}/config")
    assert capfd.readouterr() == ("", "")
