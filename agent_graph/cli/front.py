"""What every command does around the graph: its options, settings, questions and exit status."""

import atexit
import inspect
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn, get_args

import typer

from agent_graph.cli import options
from agent_graph.cli.streams import PROGRESS, console, print_json
from agent_graph.cli.usage import usage_line
from agent_graph.runtime import interrupts

if TYPE_CHECKING:
    from agent_graph.config.settings import Settings
    from agent_graph.runtime.service import Warrant
    from agent_graph.views.report import Report


@dataclass(frozen=True)
class Front:
    """The options that every command accepts, and the ways to act on them."""

    catalog: options.Catalog = None
    as_json: options.Json = False
    out: options.Out = None
    planner: options.Planner = None
    policy: options.Policy = None
    git_repo: options.GitRepo = None
    git_path: options.GitPath = None
    pull_request: options.PullRequest = None

    @property
    def interactive(self) -> bool:
        return not self.as_json and sys.stdin.isatty() and sys.stdout.isatty()

    def settings(self) -> "Settings":
        from agent_graph.config.redaction import REDACTOR
        from agent_graph.config.settings import load_settings

        planner = self.planner and self.planner.value
        settings = load_settings(catalog=self.catalog or (), planner=planner, policy=self.policy)
        REDACTOR.start(settings.redact)
        return settings

    @contextmanager
    def warrant(self) -> Iterator["Warrant"]:
        with PROGRESS.shown():
            from agent_graph.runtime.service import Warrant

        warrant = Warrant(self.settings(), PROGRESS.update)
        try:
            yield warrant
        finally:
            if sys.exception() and interrupts.presses():
                atexit.register(warrant.close)  # Now, it would wait for the call that was cut off.
            else:
                warrant.close()

    def run(self, **request: Any) -> NoReturn:
        """Run a Request with these fields, show the report, and exit with its status."""
        from agent_graph.adapters.inputs import validated
        from agent_graph.runtime.request import Request

        if self.git_repo or self.git_path or self.pull_request:
            if not self.git_repo:
                raise typer.BadParameter("--git-path and --pull-request need --git-repo")
            delivery = {"git_repo": self.git_repo, "path": self.git_path}
            request["delivery"] = delivery | {"pull_request": self.pull_request or "bundle"}
        checked = validated(Request, {"out": self.out, **request}, "the request")
        self.converse(lambda warrant: warrant.run(checked))

    def converse(self, begin: Callable[["Warrant"], "Report"]) -> NoReturn:
        """On a terminal, a question is put to the person at once."""
        with self.warrant() as warrant:
            with PROGRESS.shown():
                report = begin(warrant)
            while report.outcome == "clarify" and report.run and self.interactive:
                self.show(report.model_copy(update={"next_step": "", "run": None}))
                answer = typer.prompt("Your answer")
                with PROGRESS.shown():
                    report = warrant.resume(report.run, answer)
        self.show(report)
        raise typer.Exit(report.exit_status)

    def file_of(self, given: str, kind: Literal["trace", "warrant"]) -> str:
        """Where a file is expected, `last` or a run's id stands for that run's."""
        if os.path.lexists(given) or not re.fullmatch("last|[0-9a-f]{4,10}", given):
            return given
        from guards.core.errors import InputError

        with self.warrant() as warrant:
            report = warrant.show(given)
        if not (file := report.trace if kind == "trace" else report.warrant):
            raise InputError(f"run `{report.run}` has no {kind} yet: see `warrant show {given}`")
        return file

    def show(self, report: "Report", *, full: bool = False) -> None:
        from agent_graph.views.terminal import print_report

        if self.as_json:
            print_json(report.model_dump(mode="json"))
        else:
            print_report(report, console(stderr=report.outcome == "error"), full=full)


def command(shown: Set[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the shared options as its first argument, and list `shown` in its help."""
    shared = [
        each if each.name in shown else _hidden(each)
        for each in inspect.signature(Front).parameters.values()
    ]

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(function).parameters.values())[1:]

        @wraps(function)
        def with_front(**arguments: Any) -> None:
            if os.getenv("WARRANT_DEBUG"):
                logging.basicConfig(level=logging.WARNING)
                logging.getLogger("agent_graph").setLevel(logging.DEBUG)
            front = Front(**{field.name: arguments.pop(field.name) for field in fields(Front)})
            function(front, **arguments)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared)]
        vars(with_front)["__signature__"] = inspect.Signature(parameters)
        with_front.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_front

    return decorate


def _hidden(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, option = get_args(parameter.annotation)
    option = copy(option)
    option.hidden = True
    return parameter.replace(annotation=Annotated[kind, option])


def fail(error: Exception, *, as_json: bool) -> int:
    """Report a failure in one line, or as a JSON report, and return the exit status."""
    from agent_graph.config.redaction import REDACTOR
    from agent_graph.runtime.failures import as_warrant_error
    from agent_graph.views.report import error_report
    from guards.core.errors import InputError

    if hasattr(error, "format_message"):  # A usage error from the argument parser.
        line = usage_line(error.format_message(), getattr(error, "ctx", None))
        error = InputError(line, code="usage")
    report = error_report(as_warrant_error(error, REDACTOR.redact))
    Front(as_json=as_json).show(report)
    return report.exit_status
