"""A change to the hub of a company's catalog, and a question about it.

Times are in multiples of what Python's `json` takes to parse the catalog's files, so that they can
be held against those of release e7cb440 on any machine.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks.measure import (
    WARRANT,
    Result,
    cpu_time,
    medians,
    peak_mebibytes,
    ratio,
    run_command,
)
from tests.support.metadata import SHARED_DATA

GENERATOR = SHARED_DATA.with_name("tools") / "large_catalog.py"
HUB = "dw.core.customer_master"
PARSE = (
    "import gc, json, pathlib, sys; gc.disable()\n"
    "for path in pathlib.Path(sys.argv[1]).iterdir(): json.loads(path.read_bytes())"
)


class Costs(NamedTuple):
    first: float
    second: float
    question: float
    memory: float
    stored_first: float
    stored_second: float


RELEASE = {
    3_000: Costs(14.7, 14.2, 11.0, memory=823, stored_first=69.7, stored_second=69.4),
    20_000: Costs(17.4, 16.9, 9.2, memory=4160, stored_first=525, stored_second=523),
}
GOALS = Costs(0.5, 0.25, 0.1, memory=0.5, stored_first=0.05, stored_second=0.05)
TITLES = Costs("first run", "second run", "question", "MiB", "stored, first run", "stored, second")


def mebibytes(*folders):
    return sum(path.stat().st_size for each in folders for path in each.glob("*.*")) / 2**20


def costs_of(catalog, home):
    """Return the costs, and the seconds of the parse in which the times are given."""
    change = (WARRANT, "change", "drop", HUB, "credit_limit", "--catalog", catalog, "--json")
    question = (WARRANT, "run", f"what depends on {HUB}?", "--catalog", catalog, "--json")
    peaks, sizes = [], []

    def drop():
        peaks.append(peak_mebibytes(*change, home=home, status=1))
        sizes.append(mebibytes(home, home / "traces"))

    def ask():
        assert json.loads(run_command(*question, home=home))["verdict"] == "answered"

    def parse():
        run_command(sys.executable, "-c", PARSE, catalog, home=home)

    times = medians(parse, drop, parse, drop, parse, ask, rounds=1, clock=cpu_time)
    unit = sorted(times[::2])[1]
    multiples = (seconds / unit for seconds in times[1::2])
    return Costs(*multiples, peaks[0], sizes[0], sizes[1] - sizes[0]), unit


def measure():
    if not GENERATOR.is_file():
        print("hub: skipped, since the generator of its catalog is absent")
        return
    seconds = {}
    for tables, release in RELEASE.items():
        with TemporaryDirectory() as folder:
            catalog, home = Path(folder, "catalog"), Path(folder, "home")
            run_command(sys.executable, GENERATOR, str(tables), catalog, home=home)
            costs, unit = costs_of(catalog, home)
            cached = mebibytes(home / "cache")
        for title, ours, theirs, goal in zip(TITLES, costs, release, GOALS, strict=True):
            name = f"hub of {tables:,} tables, {title} / the release's"
            yield Result(name, ours / theirs, goal, detail=f"{ours:.1f} / {theirs:g}")
        yield Result(f"hub of {tables:,} tables, MiB of caches", cached, detail=f"{unit:.2f} s")
        seconds[tables] = costs.first * unit
    yield ratio("first run, 20,000 tables / 3,000", seconds[20_000], seconds[3_000], 20 / 3)
