"""The `warrant` command. Its modules import the graph only inside a command, so help is quick."""

import atexit
import gc
import os
import sys

from agent_graph.runtime import interrupts

_IMPORTED_OBJECTS = 900_000
"""Importing the stack makes about so many. They all stay, so scanning them is wasted time."""
_OBJECTS_A_COLLECTION = 50_000


def main() -> None:
    gc.set_threshold(_IMPORTED_OBJECTS)
    gc.callbacks.append(_collect_sooner)
    atexit.register(gc.freeze)  # Or Python scans them all again on its way out.
    with interrupts.counted():
        try:
            status = _run()
        except KeyboardInterrupt:
            status = interrupts.STATUS
        if status == interrupts.STATUS:
            _report_interruption()
        if status and interrupts.presses():
            # A thread may be waiting on a stalled server, and all that is stored survives a crash.
            sys.stdout.flush()
            os._exit(status)
    sys.exit(status)


def _collect_sooner(*_: object) -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    gc.callbacks.remove(_collect_sooner)


def _run() -> int:
    import typer

    from agent_graph.cli.app import app
    from agent_graph.cli.front import fail

    try:
        return int(app(standalone_mode=False, prog_name="warrant") or 0)
    except typer.Abort:
        return interrupts.STATUS
    except Exception as error:
        if interrupts.presses() and getattr(error, "code", None) != "interrupted":
            return interrupts.STATUS
        return fail(error, as_json="--json" in sys.argv)


def _report_interruption() -> None:
    """Within a run, the engine reports it, with the command that resumes."""
    if "--json" not in sys.argv:
        print("interrupted", file=sys.stderr)
        return
    from agent_graph.cli.front import fail
    from guards.core.errors import WarrantError

    fail(WarrantError("interrupted", code="interrupted"), as_json=True)
