"""A plan's writes in their order: to the orchestrator, to the catalog, and to the owners."""

from collections.abc import Sequence
from itertools import groupby

from agent_graph.adapters.webhook import post_message, send_webhook
from agent_graph.datahub.write_kinds import KINDS, Writing
from agent_graph.datahub.writer import apply_writes
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import Json
from guards.core.canonical import plain
from guards.core.errors import UnavailableError
from guards.records.writeback.plan import Result, Write


def write_all(
    writes: Sequence[Write], envelope: str, earlier: list[Json], context: Context
) -> list[Json]:
    """Stop at a write that does not hold. What an `earlier` attempt applied stays applied."""
    before = [Result(**each) for each in earlier] or [Result()] * len(writes)
    results: list[Result] = []
    for in_catalog, members in groupby(writes, lambda write: write.kind in KINDS):
        if not in_catalog:
            for write in members:
                if all(result.holds for result in results):
                    sent = before[len(results)]
                    results.append(sent if sent.holds else _send(write, context))
        elif all(result.holds for result in results):
            context.progress("Writing to the catalog")
            writing = Writing(context.gms, context.tools, envelope)
            results += apply_writes(list(members), writing, context.wait)
    results += [Result()] * (len(writes) - len(results))
    merged = [
        old if old.holds and new.state in ("skipped", "proposed") else new
        for old, new in zip(before, results, strict=True)
    ]
    fields: list[Json] = plain(merged)
    return fields


def noted(context: Context, name: str, value: Json | None = None) -> Json | None:
    """Read a note in the ledger, or write it. Unlike a node's result, it outlives a crash."""

    def perform() -> Json | None:
        assert context.ledger is not None
        return context.ledger.note(name, value)

    return context.exchanges.exchange("note", [name.partition(" ")[0], value], perform)


def _send(write: Write, context: Context) -> Result:
    value, exchanges, settings = write.value, context.exchanges, context.settings
    try:
        if write.kind == "webhook":
            send_webhook(exchanges, settings, value["url"], value["id"], value["body"])
        elif noted(context, f"message {value['id']}"):
            return Result("skipped", "the owners were told before")
        else:
            post_message(exchanges, settings, value["host"], value["body"])
            noted(context, f"message {value['id']}", {"sent": True})
    except UnavailableError as error:
        return Result("failed", str(error))
    return Result("applied")
