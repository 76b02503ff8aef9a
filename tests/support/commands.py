"""The tree of commands, and parsing a command line without running it."""

from typer.main import get_command

from agent_graph.cli.app import app

ROOT = get_command(app)


def parse(arguments):
    """Return the names of the commands that the arguments go through, running none."""
    command, names = ROOT, []
    while arguments[:1] and arguments[0] in getattr(command, "commands", ()):
        name, *arguments = arguments
        command = command.commands[name]
        names.append(name)
    context = command.make_context("warrant", list(arguments))
    assert not [*context.args, *context._protected_args]
    return tuple(names)
