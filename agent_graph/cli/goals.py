"""Commands that take a goal in plain words."""

import sys
from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front
from agent_graph.cli.streams import console, print_json


def run(
    front: Front,
    goal: Annotated[str, typer.Argument(help="What you want.")],
    workflows: options.Workflows = None,
    baseline: options.Baseline = None,
    changed: options.Changed = None,
    allow_writes: options.AllowWrites = False,
) -> None:
    """Plan a goal, judge it, and report.

    \b
    warrant run --catalog demo "can I drop orders.coupon?"
    """
    inputs = options.given(workflows=workflows, baseline=baseline, changed=changed)
    front.run(goal=goal, inputs=inputs | options.given(allow_writes=allow_writes))


def chat(front: Front) -> None:
    """State goals one after another, with follow-ups.

    \b
    warrant chat --catalog demo
    """
    from agent_graph.cli.chat import chat as converse

    with front.warrant() as warrant:
        converse(warrant, console())


def plan(
    front: Front,
    goal: Annotated[str | None, typer.Argument(help="Without it, one a line on stdin.")] = None,
) -> None:
    """Show how a goal is understood, without judging it.

    \b
    warrant plan --catalog demo "get rid of the coupon column in orders"
    """
    from agent_graph.adapters.inputs import read_lines, validated
    from agent_graph.runtime.request import Request
    from agent_graph.views.phrases import describe_plan, describe_urn
    from agent_graph.views.text import one_line

    goals = filter(None, map(str.strip, read_lines(sys.stdin))) if goal is None else [goal]
    with front.warrant() as warrant:
        for each in goals:
            planned = warrant.plan(validated(Request, {"goal": each}, "the request"))
            unsure = planned["job"] == "clarify"
            if front.as_json:
                print_json(planned)
            else:
                candidates = ", ".join(map(describe_urn, planned.get("candidates", ())))
                text = f"{planned['message']} {candidates}" if unsure else describe_plan(planned)
                console().print(one_line(text), soft_wrap=True)
            if unsure and goal is not None:
                raise typer.Exit(2)


def resume(
    front: Front,
    run_id: options.RunId,
    answer: Annotated[str | None, typer.Argument(help="Your answer to its question.")] = None,
) -> None:
    """Answer a run's question, or continue an interrupted run.

    \b
    warrant resume last
    warrant resume last "the snowflake one"
    """
    front.converse(lambda warrant: warrant.resume(run_id, answer))
