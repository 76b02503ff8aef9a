"""Record `traces/` again: `make traces`.

The model's run is recorded too if WARRANT_TEST_OLLAMA_HOST and WARRANT_TEST_OLLAMA_MODEL name a
model that can plan. The one of `.ci/ollama` cannot.
"""

import os
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph.config.settings import Settings
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant

TRACES = Path(__file__).parents[1] / "traces"
RUNS = {
    "drop-read-column": (Request(goal="can I drop orders.coupon?"), None),
    "drop-unread-column": (Request(goal="get rid of legacy_code in customers"), None),
    "two-steps": (Request(goal="who owns orders, and can I drop its coupon and status?"), None),
    "clarified-question": (Request(goal="who owns payments?"), "the shop one"),
    "contained-incident": (Request(goal="order_total went negative in orders", out="held"), None),
}
OLLAMA_GOAL = "Drop the column legacy_code of the table customers"


def record(name, request, answer=None, **settings):
    with TemporaryDirectory() as folder, chdir(folder):
        chosen = Settings(home="home", catalog=("demo",), user="demo", **settings)
        with Warrant(chosen) as warrant:
            report = warrant.run(request)
            if answer:
                report = warrant.resume(report.run, answer)
            if report.writes:
                report = warrant.approve(report.run)
        if report.error or report.planner not in (chosen.planner, "none"):
            raise SystemExit(f"{name}: {report.message} {report.notes}")
        shutil.copyfile(report.trace, TRACES / f"{name}.jsonl")
        print(f"{name}: {report.verdict}")


if __name__ == "__main__":
    TRACES.mkdir(exist_ok=True)
    for name, (request, answer) in RUNS.items():
        record(name, request, answer, planner="rules")
    if host := os.getenv("WARRANT_TEST_OLLAMA_HOST"):
        model = os.environ["WARRANT_TEST_OLLAMA_MODEL"]
        record("ollama", Request(goal=OLLAMA_GOAL), planner="ollama", ollama_host=host, model=model)
