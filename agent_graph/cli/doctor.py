"""`warrant doctor`."""

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS


def doctor(front: Front) -> None:
    """Check DataHub, its MCP tools, Ollama, dbt and the keys, with a remedy for each fault.

    \b
    warrant doctor --catalog demo
    """
    with PROGRESS.shown():
        from agent_graph.runtime.doctor import diagnose

        report = diagnose(front.settings())
    front.show(report)
    raise typer.Exit(report.exit_status)
