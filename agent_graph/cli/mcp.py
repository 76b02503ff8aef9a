"""`warrant mcp`."""

from typing import Annotated

import typer

from agent_graph.cli.front import Front


def mcp(
    front: Front,
    skill: Annotated[
        bool, typer.Option("--skill", help="Print the SKILL.md for a coding agent, and exit.")
    ] = False,
) -> None:
    """Serve tools for other agents over stdio. None approves or writes to the catalog.

    \b
    warrant mcp --catalog demo
    warrant mcp --skill > .agents/skills/warrant/SKILL.md
    """
    if skill:
        from agent_graph.mcp_server import skill_text

        print(skill_text(), end="")
        return
    from agent_graph.mcp_server.server import serve

    with front.warrant() as warrant:
        serve(warrant)
