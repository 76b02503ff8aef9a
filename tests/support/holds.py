"""A table with two columns that can fail, its readers, and ways to hold and to release them."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from agent_graph.datahub.aspects import label_urns
from agent_graph.datahub.records import entities, filtered_urns
from guards.core.canonical import sha256
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.incidents import contain

SALES, BY_PRICE, BY_UNITS, BY_BOTH, STAGED = (
    dataset_urn("postgres", f"shop.{name}")
    for name in ("sales", "by_price", "by_units", "by_both", "stg_sales")
)
READS = {BY_PRICE: ["price"], BY_UNITS: ["units"], BY_BOTH: ["price", "units"], STAGED: ["price"]}
REACHED = {"price": {BY_PRICE, BY_BOTH}, "units": {BY_UNITS, BY_BOTH}}
SHOP = [
    m.dataset(SALES, {"id": "INT", "price": "INT", "units": "INT"}),
    *(
        m.dataset(
            urn, dict.fromkeys(read, "INT"), edges=[(SALES, c, c) for c in read], owners=["finance"]
        )
        for urn, read in READS.items()
    ),
]


def failure(column, **request):
    return contain(SALES, column, f"{column} >= 0", **request)


def held(warrant, column, **request):
    report = warrant.approve(warrant.run(failure(column, **request)).run)
    assert report.decision_status == 0, report.message
    return report


def repaired(warrant, run, column):
    """Prove a repair, with files in the working folder."""
    Path("bad.csv").write_text(f"id,{column}\n1,-5\n")
    Path("good.csv").write_text(f"id,{column}\n1,5\n")
    Path("fix.sql").write_text("select * from trusted")
    return warrant.recover(run, bad="bad.csv", trusted="good.csv", repairs=["fix.sql"], key=["id"])


def tags(warrant):
    """The kinds of Warrant's tags on each reader that has any."""
    with warrant.reading() as context:
        found = {e["urn"]: label_urns(e) for e in entities(context.gms, READS, ["globalTags"])}
    kinds = {
        u: sorted(t.split("-")[1] for t in each if "Warrant" in t) for u, each in found.items()
    }
    return {urn: each for urn, each in kinds.items() if each}


def open_incidents(warrant):
    with warrant.reading() as context:
        return filtered_urns(context.gms, ["INCIDENT"], "state", ["ACTIVE"])


def overwrite(warrant, urn, aspect, value):
    """As a connector does: the whole aspect is replaced."""
    with warrant.reading() as context:
        body = [{"urn": urn, aspect: {"value": value}}]
        context.connection.send("/openapi/v3/entity/dataset?async=false", body)


@contextmanager
def receiving(status=200):
    """An orchestrator, or a chat channel. Yields its address and the bodies that it was sent."""
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            bodies.append(json.loads(content))
            reply = {"id": self.headers["webhook-id"], "sha256": sha256(content)}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hooks/a-secret-path", bodies
        server.shutdown()
