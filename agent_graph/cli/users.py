"""`warrant users`: who may sign in to `warrant serve`."""

from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.streams import console, print_json
from agent_graph.cli.usage import group

app = group(
    "Name the people who may use `warrant serve`.",
    "warrant users add NAME --approver",
)

Name = Annotated[str, typer.Argument(help="As it will stand in runs and approvals.")]


@app.command()
@command(options.JSON)
def add(
    front: Front,
    name: Name,
    approver: Annotated[
        bool, typer.Option("--approver", help="They may approve, reject and undo writes too.")
    ] = False,
) -> None:
    """Let someone read runs and state goals, and print their token once.

    \b
    warrant users add NAME --approver
    """
    from agent_graph.web.users import Users

    token = Users(front.settings().home).add(name, approver=approver)
    if front.as_json:
        added = {"name": name, "approver": approver, "token": token}
        print_json({"format": 1, "outcome": "pass", **added})
    else:
        print(f"Added {name} as {_role(approver)}. Their token is not shown again:\n{token}")


@app.command("list")
@command(options.JSON)
def list_users(front: Front) -> None:
    """List the users, and who of them may approve.

    \b
    warrant users list
    """
    from agent_graph.views.text import one_line
    from agent_graph.web.users import Users

    users = Users(front.settings().home).listed()
    if front.as_json:
        rows = [user.model_dump(include={"name", "approver"}) for user in users]
        print_json({"format": 1, "outcome": "pass", "users": rows})
        return
    lines = [f"{user.name} is {_role(user.approver)}" for user in users]
    for line in lines or ["No users yet. Try: warrant users add NAME"]:
        console().print(one_line(line), soft_wrap=True)


@app.command()
@command(options.JSON)
def remove(front: Front, name: Name) -> None:
    """End a user's access at once, even on a running server.

    \b
    warrant users remove NAME
    """
    from agent_graph.web.users import Users

    Users(front.settings().home).remove(name)
    if front.as_json:
        print_json({"format": 1, "outcome": "pass", "name": name})
    else:
        print(f"Removed {name}.")


def _role(approver: bool) -> str:
    return "an approver" if approver else "a reader"
