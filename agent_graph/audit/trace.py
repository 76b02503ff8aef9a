"""A trace: a run's checkpoints exported as hash-chained JSON Lines.

The lines are `start`, each node's `exchange`s and `node` result, `stop` and `end`. Each holds the
SHA-256 of the line before it, and `end` holds nothing else, so an edit, a cut or a swap shows.
A long trace is compressed, and is still one file.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Final

import orjson

from agent_graph.adapters.atomic import replacing
from agent_graph.adapters.compression import MAGIC, DamagedError, compressor, expanded_up_to
from agent_graph.adapters.inputs import TooLargeError, read_bytes
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import exchanges_in
from guards.core.canonical import canonical_bytes, sha256
from guards.core.errors import InputError

TRACE_FORMAT: Final = 2
MAX_TRACE_BYTES: Final = 2**30
_MOST_PLAIN_BYTES: Final = 2 * 2**20
_LINE: Final = re.compile(rb"\S[^\r\n]*")
_START: Final = ("run", "request", "policy", "planner_choice")
Line = dict[str, Any]


class InvalidTraceError(InputError):
    code = "trace_invalid"


@dataclass(frozen=True)
class Trace:
    format: int
    start: Line
    """The graph's input."""
    lines: list[Line]
    waiting_at: str | None
    """The node that had not finished when the trace was written."""


def write_trace(
    folder: Path, state: Mapping[str, Any], waiting_at: str | None, evidence: EvidenceStore
) -> Path:
    plain, packed = trace_paths(folder, state["run"])
    lines, head = _chained(_lines(state, waiting_at, evidence)), bytearray()
    while len(head) <= _MOST_PLAIN_BYTES and (line := next(lines, None)):
        head += line
    if len(head) <= _MOST_PLAIN_BYTES:
        with replacing(plain) as file:
            file.write(head)
        return plain
    with replacing(packed) as file, compressor().stream_writer(file, closefd=False) as writer:
        for line in chain([bytes(head)], lines):
            writer.write(line)
    plain.unlink(missing_ok=True)  # The run's trace when it last stopped.
    return packed


def trace_paths(folder: Path, run_id: str) -> tuple[Path, Path]:
    return folder / f"{run_id}.jsonl", folder / f"{run_id}.jsonl.zst"


def read_trace(path: Path) -> Trace:
    """Return a trace whose chain holds, or raise InvalidTraceError."""
    content = _content(path)
    encoded = (line[0] for line in _LINE.finditer(content.removeprefix(BOM_UTF8)))
    lines: list[Line] = []
    previous = ""
    for number, each in enumerate(encoded, 1):
        line = _parsed(each)
        if number > 1 and not line and content.endswith(each):
            break  # The file ends within this line.
        if number == 1 and line.get("format") not in range(1, TRACE_FORMAT + 1):
            known = isinstance(line.get("format"), int) and line.get("type") == "start"
            remedy = "upgrade Warrant" if known else "give the .jsonl file that a run names"
            raise InvalidTraceError(f"`{path}` is not a trace that this release reads: {remedy}")
        if line.pop("previous", None) != previous:
            raise InvalidTraceError(
                f"`{path}` was edited or reordered: line {number} does not follow line {number - 1}"
            )
        if number > 2 and each == _end(previous) and next(encoded, None) is None:
            first, *middle, last = lines
            return Trace(first["format"], first["input"], middle, last.get("waiting_at"))
        if not _is_well_formed(line, number):
            raise InvalidTraceError(
                f"`{path}` was edited: line {number} is not as Warrant writes it"
            )
        lines.append(line)
        previous = sha256(each)
    raise InvalidTraceError(f"`{path}` is cut short: its end line is missing, so copy it again")


def node_records(state: Mapping[str, Any], evidence: EvidenceStore) -> Iterator[Line]:
    """Yield each node that has run, in order. A finished step holds its own."""
    for entry in state.get("log", ()):
        if "step" in entry:
            yield from orjson.loads(evidence.get(state["finished"][entry["step"] - 1]))["log"]
        else:
            yield entry


def _content(path: Path) -> bytes:
    try:
        content = read_bytes(path, MAX_TRACE_BYTES)
        if content.startswith(MAGIC):
            content = expanded_up_to(content, MAX_TRACE_BYTES)
    except TooLargeError as error:
        raise InvalidTraceError(str(error)) from None
    except DamagedError:
        raise InvalidTraceError(f"`{path}` is damaged or cut short: copy it again") from None
    if len(content) > MAX_TRACE_BYTES:
        raise InvalidTraceError(
            f"`{path}` unpacks to over the limit of 1 GiB: ask for less at once"
        )
    return content


def _chained(lines: Iterator[Line]) -> Iterator[bytes]:
    previous = ""
    for line in lines:
        encoded = canonical_bytes(line | {"previous": previous})
        yield encoded + b"\n"
        previous = sha256(encoded)
    yield _end(previous) + b"\n"


def _is_well_formed(line: Line, number: int) -> bool:
    """Anyone can make a new chain, so one that holds says nothing of the lines' shape."""
    match line:
        case {
            "type": "start",
            "input": {
                "run": str(),
                "request": dict(),
                "policy": dict(),
                "planner_choice": str(),
            } as start,
        }:
            return number == 1 and len(start) == len(_START)
        case (
            {
                "type": "exchange",
                "exchange": {"error": {"code": str(), "message": str(), "unavailable": bool()}},
            }
            | {"type": "node", "node": str(), "result": dict()}
            | {"type": "stop", "waiting_at": str() | None}
        ):
            return number > 1
        case {"type": "exchange", "exchange": {"reply": _} as exchange}:
            return number > 1 and "error" not in exchange
    return False


def _lines(
    state: Mapping[str, Any], waiting_at: str | None, evidence: EvidenceStore
) -> Iterator[Line]:
    start = {key: state[key] for key in _START}
    yield {"type": "start", "format": state.get("trace_format", TRACE_FORMAT), "input": start}
    for step in node_records(state, evidence):
        for exchange in exchanges_in(step, evidence):
            yield {"type": "exchange", "exchange": orjson.Fragment(exchange)}
        line = {"type": "node", "node": step["node"], "result": step["result"]}
        if key := step["result"].get("judgement"):
            line["judgement"] = orjson.Fragment(evidence.get(key))
        yield line
    yield {"type": "stop", "waiting_at": waiting_at}


def _end(previous: str) -> bytes:
    return canonical_bytes({"type": "end", "previous": previous})


def _parsed(line: bytes) -> Line:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}
