"""How often a change on the showcase waits for a DataHub that is 80 ms away."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent_graph.config.settings import Settings
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.service import Warrant
from tests.benchmarks.measure import Result
from tests.support.metadata import SHOWCASE
from tests.support.proxy import proxy_to
from tests.support.runs import change

LATENCY = 0.08


def longest_chain(spans):
    """The most requests of which each was sent after the reply to the one before."""
    count, free_at = 0, 0
    for sent, answered in sorted(spans, key=lambda span: span[1]):
        if sent >= free_at:
            count, free_at = count + 1, answered
    return count


def spans_of_a_change(url, home):
    spans = []

    def delayed(request, forward):
        sent = time.perf_counter()
        time.sleep(LATENCY)
        response = forward()
        spans.append((sent, time.perf_counter()))
        return response

    with proxy_to(url) as proxy, Warrant(Settings(home=home, gms_url=proxy.url)) as warrant:
        proxy.handler = delayed
        report = warrant.run(change("snowflake:customers", "cust_email"))
    assert report.verdict == "blocked"
    return spans


def measure():
    if not SHOWCASE.is_dir():
        print("round_trips: skipped, since the showcase catalog is absent")
        return
    with TemporaryDirectory() as home, serve_catalog([str(SHOWCASE)], Path(home)) as served:
        runs = [spans_of_a_change(served.url, home) for _ in range(5)]
    waits = median(map(longest_chain, runs))
    yield Result("round trips that a change waits for", waits, 12, detail=f"of {len(runs[0])}")
