"""Short ways to ask for a run and to read its report."""

from agent_graph.runtime.request import Request
from guards.core.canonical import canonical_bytes, sha256
from guards.core.plan import Plan
from guards.jobs.check.judge import CheckStep


def change(dataset, column, operation="drop", to=None, **request):
    plan = Plan(job="change", datasets=(dataset,), column=column, operation=operation, to=to)
    return Request(plan=plan, **request)


def exposures(report):
    return {entry.urn: entry.exposure for entry in report.impact}


def rules(report):
    return {finding.rule for finding in report.findings}


def rechained(lines):
    previous, encoded = "", []
    for line in lines:
        encoded.append(canonical_bytes(line | {"previous": previous}))
        previous = sha256(encoded[-1])
    return b"\n".join(encoded)


def verify_request(paths):
    return Request(plan=Plan(job="lease"), inputs={"leases": list(map(str, paths))})


def check(warrant, folder, base=None, **options):
    return warrant.run(Request(plan=CheckStep(project_dir=str(folder), base=base, **options)))
