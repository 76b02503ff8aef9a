"""200 leases share their catalog reads."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph import Request, Warrant
from agent_graph.config.settings import Settings
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from tests.benchmarks.measure import Result, cpu_time, medians, ratio
from tests.support.faults import intercepted
from tests.support.metadata import dataset, write_catalog
from tests.support.runs import verify_request

LEASES, TABLES = 200, 20


def measure():
    with TemporaryDirectory() as folder, chdir(folder):
        columns = {f"c{number}": "INT" for number in range(20)}
        urns = [dataset_urn("postgres", f"shop.table{number}") for number in range(TABLES)]
        tables = (dataset(urn, columns, owners=["shop"]) for urn in urns)
        catalog = write_catalog(Path(folder, "catalog.json"), *tables)
        files = [f"model{number}.sql" for number in range(LEASES)]
        for number, file in enumerate(files):
            Path(file).write_text(f"select c{number // TABLES} from shop.table{number % TABLES}")
        with Warrant(Settings(home=Path(folder, "home"), catalog=(str(catalog),))) as warrant:
            warrant.run(Request(plan=Plan(job="lease"), inputs={"take": files}))

            def verify(names):
                report = warrant.run(verify_request(names))
                assert (report.verdict, len(report.details["leases"])) == ("valid", len(names))

            one, many = (_requests(verify, names) for names in (files[:1], files))
            times = medians(lambda: verify(files), lambda: verify(files[:1]), clock=cpu_time)
    name = f"{LEASES} leases on {TABLES} tables / one lease"
    yield Result(f"{name}: requests", many / one, 1.5, detail=f"{many} / {one}")
    yield ratio(f"{name}: warm time", *times, 20)


def _requests(verify, names):
    sent = []
    with intercepted(lambda request, forward: sent.append(request) or forward()):
        verify(names)
    return len(sent)
