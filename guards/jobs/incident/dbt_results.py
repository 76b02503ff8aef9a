"""dbt's `run_results.json`, joined to its manifest."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from guards.core.errors import InputError
from guards.core.snapshot import Assertion
from guards.jobs.incident.event import Event, Signal, State

Json = Mapping[str, Any]

_STATES: Final[Mapping[str, State]] = {"fail": "failed", "warn": "warned", "error": "unknown"}
_OPERATORS: Final = {"not_null": "NOT_NULL", "accepted_values": "IN"}
_COLUMN: Final = re.compile(r"""\w+|"([^"]+)"|`([^`]+)`""")


def read_dbt_results(results: Json, manifest: Json) -> Event:
    command = (results.get("args") or {}).get("which")
    if str(command).strip().lower() not in ("build", "test", "retry"):
        raise InputError(
            f"run_results.json comes from `dbt {command}`, which runs no test: "
            "use the file that `dbt build` or `dbt test` wrote"
        )
    nodes = {**manifest["nodes"], **manifest.get("sources", {})}
    tests = [each for each in results["results"] if each["unique_id"].startswith("test.")]
    signals = [signal for result in tests for signal in _signals(result, nodes)]
    if not signals:
        # Only `pass` is a pass, and no test at all proves nothing.
        passed = bool(tests) and all(each["status"].lower() == "pass" for each in tests)
        words = "every dbt test passed" if passed else "not every dbt test ran"
        signals = [Signal(state="ignored" if passed else "unknown", description=words)]
    return Event(
        format=1, id=results["metadata"].get("invocation_id") or "", failures=tuple(signals)
    )


def _signals(result: Json, nodes: Json) -> Iterator[Signal]:
    state = _STATES.get(result["status"].lower())
    if state is None:
        return
    test = nodes.get(result["unique_id"])
    if test is None:
        raise InputError(
            f"the manifest has no `{result['unique_id']}`: use the one of the same run"
        )
    # A relationships test lists its parent first, so the attached node is the one at fault.
    tested = [test["attached_node"]] if test.get("attached_node") else test["depends_on"]["nodes"]
    named = _COLUMN.fullmatch(test.get("column_name") or "")
    column = (named[1] or named[2] or named[0]) if named else None
    for node_id in tested:
        node = nodes[node_id]
        table = node.get("alias") or node.get("identifier") or node["name"]
        # `failures` counts what the test's query returned, which is often not rows.
        yield Signal(
            dataset=".".join(filter(None, (node.get("database"), node.get("schema"), table))),
            column=column,
            state=state,
            description=f"the dbt test {test.get('name', result['unique_id'])}: {result['status']}",
            dbt_node=node_id,
            dbt_test=as_assertion(result["unique_id"], test.get("test_metadata") or {}, column),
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
