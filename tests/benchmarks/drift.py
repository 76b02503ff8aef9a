"""A 100-step workflow, against the same requests sent by plain httpx."""

import httpx

from agent_graph.adapters.workflows import run_workflow
from agent_graph.demo.services import serve_routes
from guards.jobs.drift.compare import compare
from guards.jobs.drift.workflows import Workflow
from tests.benchmarks.measure import medians, ratio

ANSWER = {"id": "FRESH", "status": "paid", "total": 19.5, "buyer": {"country": "NL", "tier": 2}}


def measure():
    steps = [
        {
            "name": f"step{n}",
            "request": {"method": "POST", "path": "/orders/{order}", "json": {"sku": "A1"}},
            "extract": {"order": "id"},
            "next": [{"when": "status == 'paid'", "goto": f"step{n + 1}"}] if n < 99 else [],
        }
        for n in range(100)
    ]
    workflow = Workflow.model_validate({"name": "long", "steps": steps})
    routes = {r"POST /orders/\w+": ANSWER}
    with serve_routes(routes) as baseline, serve_routes(routes) as changed:

        def judged():
            trips = run_workflow(workflow, baseline, changed, {"order": "first"})
            assert (compare(workflow, trips).result, len(trips.baselines)) == ("no_drift", 3)

        def plain():
            with httpx.Client() as client:
                for url in (baseline, changed, baseline, baseline):
                    order = "first"
                    for _ in range(100):
                        order = client.post(f"{url}/orders/{order}", json={"sku": "A1"}).json()[
                            "id"
                        ]

        yield ratio(
            "100-step workflow, run and judged / plain httpx",
            *medians(judged, plain, rounds=9),
            1.5,
        )
