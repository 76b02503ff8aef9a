"""A count that is taken in the user's own database, as it is recorded and shown."""

from dataclasses import dataclass

from guards.core.verdict import Check
from guards.core.words import single_line
from guards.probes.executor import Executor, QueryError
from guards.probes.probe import Probe, measured


@dataclass(frozen=True, slots=True)
class Count:
    query: str
    engine: str
    found: int | None = None
    problem: str = ""
    """Why there is no count."""
    cause: str = ""

    def check(self, name: str, said: str, *, holds: bool) -> Check:
        query = single_line(self.query)
        if self.found is None:
            return Check(name, "not_run", ": ".join(filter(None, [self.problem, query])))
        return Check(name, "pass" if holds else "fail", f"{said}: {query}", self.engine)


def take_count(executor: Executor, probe: Probe) -> Count:
    query = f"SELECT {probe.measure} FROM {probe.rows}"
    try:
        return Count(query, executor.engine, int(measured(executor, {query: probe})[query]))
    except QueryError as error:
        return failed_count(executor, query, error)


def failed_count(executor: Executor, query: str, error: QueryError) -> Count:
    """The engine's own message may quote a value, so only its kind is kept."""
    cause = "ran out of time" if error.cause == "time" else f"failed with {error.kind}"
    problem = f"the count {cause} in {executor.engine}"
    return Count(query, executor.engine, problem=problem, cause=error.cause)
