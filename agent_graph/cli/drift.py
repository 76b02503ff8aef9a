"""`warrant drift`."""

from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front


def drift(
    front: Front,
    dataset: options.Dataset,
    workflows: options.Workflows = None,
    baseline: options.Baseline = None,
    changed: options.Changed = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many workflows to run.")] = 1,
    allow_writes: options.AllowWrites = False,
) -> None:
    """Prove whether a changed service still takes the same path.

    \b
    warrant drift checkout_api --workflows flows.yml --baseline URL --changed URL
    """
    inputs = options.given(workflows=workflows, baseline=baseline, changed=changed)
    inputs |= options.given(top=top, allow_writes=allow_writes)
    front.run(plan={"job": "drift", "datasets": [dataset]}, inputs=inputs)
