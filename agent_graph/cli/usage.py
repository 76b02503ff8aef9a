"""Help for a group of commands, and what to say when the command line is wrong."""

import shlex
from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperGroup


class Commands(TyperGroup):
    """Lists commands under their panels' titles, without the import that Rich's help costs."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        panels = defaultdict(list)
        for name in self.list_commands(ctx):
            command = self.commands[name]
            title = getattr(command, "rich_help_panel", None) or "Commands"
            panels[title].append((name.ljust(width), command.get_short_help_str(200)))
        for title, rows in panels.items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and self.no_args_is_help and not ctx.resilient_parsing:
            typer.echo(ctx.get_help())
            raise typer.Exit(2)
        if args[:1] == ["help"] and not ctx.resilient_parsing:
            args = [*args[1:], "--help"]
        option = args[0].partition("=")[0] if args and not ctx.resilient_parsing else ""
        if option not in _options(self, ctx) and option in _options_below(self, ctx):
            ctx.fail(f"put {option} after the command that it is for")
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            for name, command in self.commands.items():
                if args[0] in getattr(command, "commands", ()):
                    ctx.fail(f"did you mean `{ctx.command_path} {name} {shlex.join(args)}`?")
            if f"--{args[0]}" in _options(self, ctx):
                ctx.fail(f"did you mean `{ctx.command_path} --{args[0]}`?")
            if goal := next((word for word in args[:2] if " " in word.strip()), None):
                ctx.fail(f"did you mean `warrant run {shlex.quote(goal)}`?")
        return super().resolve_command(ctx, args)


def group(summary: str, *examples: str) -> typer.Typer:
    text = "\n".join([summary, "", "\b", *examples])
    return typer.Typer(cls=Commands, no_args_is_help=True, help=text)


def usage_line(message: str, context: Any) -> str:
    """The parser's complaint, with one remedy."""
    message = message.removeprefix("Invalid value: ").replace("Value error, ", "").rstrip(".")
    message = message[0].lower() + message[1:]
    if message.endswith("?"):
        return message
    if context is None:
        return f"{message}: see `warrant --help`"
    if message.startswith("no such command") and context.parent:
        return f"{message}: `{context.command_path}` takes {', '.join(context.command.commands)}"
    example = (context.command.help or "").partition("\b\n")[2].partition("\n")[0]
    if example and message.startswith(("missing", "got unexpected")):
        return f"{message}: write it like `{example}`"
    return f"{message}: see `{context.command_path} --help`"


def _options(command: Any, context: Any) -> set[str]:
    names = (name for each in command.get_params(context) for name in each.opts)
    return {name for name in names if name.startswith("-")}


def _options_below(command: Any, context: Any) -> set[str]:
    below = getattr(command, "commands", {}).values()
    return _options(command, context).union(*(_options_below(each, context) for each in below))
