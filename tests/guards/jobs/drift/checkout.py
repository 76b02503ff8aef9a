"""A three-step workflow, and trips through it."""

from guards.jobs.drift.compare import Trips
from guards.jobs.drift.trips import ServiceReply, Trip
from guards.jobs.drift.workflows import Workflow


def workflow(cart=None, **fields):
    """`cart` holds further fields of the first step."""
    steps = [{"name": name, "request": {"path": f"/{name}"}} for name in ("cart", "pay", "refuse")]
    steps[0] |= cart or {}
    return Workflow.model_validate({"name": "checkout", "steps": steps} | fields)


def trip(body=None, *, status=200, failed=(), route="cart pay", **rest):
    """The body, the status and what failed are those of the first answer."""
    first, *later = route.split()
    answer = ServiceReply(first, status, body or {"total": 1}, failed)
    return Trip((answer, *(ServiceReply(step, 200, {}) for step in later)), **rest)


SAME = trip()


def trips(changed, *baselines):
    return Trips(baselines or (SAME,) * 3, changed)
