"""A conversation: goals one after another on one warm Warrant, with questions and follow-ups."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

from rich.console import Console

from agent_graph.cli.streams import PROGRESS
from agent_graph.runtime import dialogue
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.service import Warrant
from agent_graph.views.runs_view import print_runs
from agent_graph.views.terminal import error_line, print_decision, print_report, print_trimmed
from agent_graph.views.text import grid, one_line

_WELCOME: Final = "State a goal in plain words. /help gives examples, and /quit or Ctrl-D leaves."
COMMANDS: Final = dialogue.COMMANDS | {"/quit": ("", "leave")}


class Conversation:
    """Each command is the method of its name."""

    def __init__(self, warrant: Warrant, console: Console) -> None:
        self.warrant = warrant
        self.console = console
        self.ended = False
        self.dialogue = dialogue.Dialogue()

    def hear(self, line: str) -> None:
        """Act on one line. A failure is shown, and never ends the conversation."""
        try:
            if command := self.dialogue.command_in(line, COMMANDS):
                name, argument = command
                getattr(self, name.removeprefix("/"))(argument)
            elif line:
                self._pursue(line)
        except Exception as error:
            message = str(as_warrant_error(error, self.warrant.settings.redact))
            self.console.print(error_line(message), soft_wrap=True)

    def help(self, _: str) -> None:
        self.console.print("Type a goal, then follow-ups. For example:")
        print_trimmed(grid([one_line(example)] for example in dialogue.EXAMPLES), self.console)
        self.console.print(dialogue.HOW_TO_ANSWER)
        rows = ([one_line(f"{n} {takes}"), one_line(does)] for n, (takes, does) in COMMANDS.items())
        print_trimmed(grid(rows, kept_whole=1), self.console)

    def runs(self, _: str) -> None:
        print_runs(self.warrant.runs(), self.console)

    def show(self, run: str) -> None:
        shown = self.warrant.show(run or self.dialogue.last_run or "last")
        print_report(shown, self.console, full=True)

    def approve(self, run: str) -> None:
        # The digest that was shown, so that nothing else can be approved by this command.
        shown = self.warrant.show(self.dialogue.chosen(run))
        with PROGRESS.shown():
            report = self.warrant.approve(shown.run or "", digest=shown.digest)
        print_decision(report, self.console)

    def reject(self, run: str) -> None:
        print_decision(self.warrant.reject(self.dialogue.chosen(run)), self.console)

    def quit(self, _: str) -> None:
        self.ended = True

    def _pursue(self, line: str) -> None:
        with PROGRESS.shown():
            report = self.dialogue.pursue(line, self.warrant)
        if report.outcome == "clarify":
            report = report.model_copy(update={"next_step": "", "run": None})
        print_report(report, self.console)


def chat(warrant: Warrant, console: Console) -> None:
    conversation = Conversation(warrant, console)
    if sys.stdin.isatty() and console.is_terminal:
        read = _line_editor(warrant.settings.home, warrant.settings.redact)
        console.print(_WELCOME)
    else:
        read = _piped_reader(console, warrant.settings.redact)
    while not conversation.ended:
        try:
            prompt = "answer> " if conversation.dialogue.waiting else "warrant> "
            conversation.hear(read(prompt).strip())
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            conversation.dialogue.waiting = None
        except EOFError:
            return


def _line_editor(home: Path, redact: Callable[[str], str]) -> Callable[[str], str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.history import FileHistory, History, InMemoryHistory

    class RedactedHistory(FileHistory):
        def store_string(self, string: str) -> None:
            super().store_string(redact(string))

    history: History = RedactedHistory(home / "chat_history")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "chat_history").touch(mode=0o600)
    except OSError:
        history = InMemoryHistory()
    session: PromptSession[str] = PromptSession(
        history=history,
        completer=WordCompleter(list(COMMANDS), sentence=True),
        complete_while_typing=False,
    )
    return session.prompt


def _piped_reader(console: Console, redact: Callable[[str], str]) -> Callable[[str], str]:
    from agent_graph.adapters.inputs import read_lines

    def read(prompt: str) -> str:
        line = next(read_lines(sys.stdin), "")
        if not line:
            raise EOFError
        # Echoed, so that the output reads as the conversation did.
        console.print(one_line(f"{prompt}{redact(line)}", "bold"), soft_wrap=True)
        return line

    return read
