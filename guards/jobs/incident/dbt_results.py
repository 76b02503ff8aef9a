"""dbt's `run_results.json`, joined to its manifest."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Final, NamedTuple

from guards.core.errors import InputError
from guards.core.snapshot import Assertion
from guards.dbt.manifest import project_of
from guards.dbt.project import DbtTest, Model
from guards.jobs.incident.event import Event, Signal, State

Json = Mapping[str, Any]

_STATES: Final[Mapping[str, State]] = {"fail": "failed", "warn": "warned", "error": "unknown"}
_RESULTS: Final = {None: "SUCCESS", "failed": "FAILURE", "warned": "FAILURE", "unknown": "ERROR"}
_TESTING_COMMANDS: Final = ("build", "test", "retry")
_OPERATORS: Final = {"not_null": "NOT_NULL", "accepted_values": "IN"}
_COLUMN: Final = re.compile(r"""\w+|"([^"]+)"|`([^`]+)`""")


class DbtRun(NamedTuple):
    result: str
    """As DataHub words an assertion's."""
    ended: datetime


def read_dbt_results(results: Json, manifest: Json) -> Event:
    if (command := _command(results)) not in _TESTING_COMMANDS:
        raise InputError(
            f"run_results.json comes from `dbt {command}`, which runs no test: "
            "use the file that `dbt build` or `dbt test` wrote"
        )
    tested = defaultdict(list)
    for model in sorted(project_of(manifest).values(), key=lambda model: model.kind != "source"):
        for test in model.tests:
            tested[test.id].append((model, test))
    tests, is_fusion = _tests(results), _is_fusion(results)
    signals: list[Signal] = []
    for result in tests:
        id, state = result["unique_id"], _state(result, is_fusion=is_fusion)
        if state and id not in manifest["nodes"]:
            raise InputError(f"the manifest has no `{id}`: use the one of the same run")
        if state:
            words = f"the dbt test {manifest['nodes'][id].get('name', id)}: {result['status']}"
            signals += (_signal(model, test, state, words) for model, test in tested[id])
    if not signals:
        # Only `pass` is a pass, and no test at all proves nothing.
        passed = bool(tests) and all(each["status"].lower() == "pass" for each in tests)
        words = "every dbt test passed" if passed else "not every dbt test ran"
        signals = [Signal(state="ignored" if passed else "unknown", description=words)]
    return Event(
        format=1, id=results["metadata"].get("invocation_id") or "", failures=tuple(signals)
    )


def latest_runs(results: Json) -> dict[str, DbtRun]:
    """Return, by id, each test that ran. `dbt docs generate` lists tests too, and runs none."""
    runs = {}
    for result in _tests(results) if _command(results) in _TESTING_COMMANDS else ():
        state = _state(result, is_fusion=_is_fusion(results))
        if state or result["status"].lower() == "pass":
            ends = (each.get("completed_at") for each in result.get("timing") or ())
            ended = max(filter(None, ends), default=None) or results["metadata"]["generated_at"]
            runs[result["unique_id"]] = DbtRun(_RESULTS[state], datetime.fromisoformat(ended))
    return runs


def _command(results: Json) -> str:
    return str((results.get("args") or {}).get("which")).strip().lower()


def _tests(results: Json) -> list[Json]:
    return [each for each in results["results"] if each["unique_id"].startswith("test.")]


def _is_fusion(results: Json) -> bool:
    return not str(results["metadata"].get("dbt_version", "1.")).startswith(("0.", "1."))


def _state(result: Json, *, is_fusion: bool) -> State | None:
    """Some releases of dbt Fusion say `error` of a test that ran and found bad rows.

    Those give a count of failures, or else neither a count nor the error's message.
    """
    status, count = result["status"].lower(), result.get("failures")
    is_unexplained = is_fusion and count is None and not result.get("message")
    return "failed" if status == "error" and (count or is_unexplained) else _STATES.get(status)


def _signal(model: Model, test: DbtTest, state: State, description: str) -> Signal:
    named = _COLUMN.fullmatch(test.column)
    column = (named[1] or named[2] or named[0]) if named else None
    arguments = {key: value for key, value in test.arguments.items() if key != "config"}
    metadata = {"name": "" if test.sql else test.name, "kwargs": arguments}
    # `failures` counts what the test's query returned, which is often not rows.
    return Signal(
        dataset=model.stored_as,
        column=column,
        state=state,
        description=description,
        dbt_node=model.id,
        dbt_test=as_assertion(test.id, metadata, column),
    )


def as_assertion(test_id: str, metadata: Json, column: str | None) -> Assertion:
    """State a generic test as DataHub's dbt source would, so that one reader serves both."""
    name = metadata.get("name") or ""
    parameters = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in (metadata.get("kwargs") or {}).items()
        if key != "model"
    }
    if "values" in parameters:
        parameters["value"] = parameters["values"]
    parameters |= {k: parameters[k].title() for k in ("inclusive", "strictly") if k in parameters}
    return Assertion(
        urn=test_id,
        name=name,
        columns=(column,) if column else (),
        operator="EQUAL_TO" if name == "unique" else _OPERATORS.get(name, ""),
        aggregation="UNIQUE_PROPOTION" if name == "unique" else "",
        parameters=parameters | ({"value": "1"} if name == "unique" else {}),
    )
