"""The `warrant` command. Its modules import the graph only inside a command, so help is quick."""

import atexit
import gc
import os
import sys

from agent_graph.runtime import interrupts


def main() -> None:
    # Importing the stack makes many objects that all stay, and the default rescans them often.
    gc.set_threshold(50_000)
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
