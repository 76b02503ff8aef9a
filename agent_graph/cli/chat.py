"""A conversation: goals one after another on one warm Warrant, with questions and follow-ups."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

from rich.console import Console

from agent_graph.cli.streams import PROGRESS
from agent_graph.planner.answers import CANCELLED
from agent_graph.runtime import dialogue
from agent_graph.runtime.conversation import StoredConversation
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.service import Warrant
from agent_graph.views.runs_view import print_runs
from agent_graph.views.terminal import error_line, print_decision, print_report, print_trimmed
from agent_graph.views.text import grid, one_line

_WELCOME: Final = "State a goal in plain words. /help gives examples, and /quit or Ctrl-D leaves."
COMMANDS: Final = dialogue.COMMANDS | {"/quit": ("", "leave")}


class TerminalChat:
    """Each command is the method of its name."""

    def __init__(self, warrant: Warrant, console: Console) -> None:
        self.warrant = warrant
        self.console = console
        self.ended = False
        self.stored = StoredConversation(warrant.settings, warrant.settings.user)
        self.dialogue = self.stored.read().dialogue
        self.noted: set[str] = set()

    def hear(self, line: str) -> None:
        """Act on one line. A failure is shown, and never ends the conversation."""
        try:
            with self.stored.turn(line) as (conversation, turn):
                self.dialogue = conversation.dialogue
                self.dialogue.noted = self.noted  # A new terminal has shown no note yet.
                if command := self.dialogue.command_in(line, COMMANDS):
                    name, argument = command
                    conversation.turns.pop()
                    getattr(self, name.removeprefix("/"))(argument)
                else:
                    turn.run = self._pursue(line)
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
        print_report(self.dialogue.show(run, self.warrant), self.console, full=True)

    def approve(self, run: str) -> None:
        # The digest that was shown, so that nothing else can be approved by this command.
        shown = self.warrant.show(self.dialogue.chosen(run))
        with PROGRESS.shown():
            report = self.warrant.approve(shown.run or "", digest=shown.digest)
        print_decision(report, self.console)

    def reject(self, run: str) -> None:
        print_decision(self.warrant.reject(self.dialogue.chosen(run)), self.console)

    def undo(self, run: str) -> None:
        with PROGRESS.shown():
            report = self.warrant.undo(self.dialogue.chosen(run))
        print_decision(report, self.console)

    def new(self, _: str) -> None:
        self.dialogue.forget()

    def abandon_question(self) -> None:
        with self.stored.turn("") as (conversation, _):
            conversation.turns.pop()
            conversation.dialogue.waiting = self.dialogue.waiting = None

    def quit(self, _: str) -> None:
        self.ended = True

    def _pursue(self, line: str) -> str | None:
        with PROGRESS.shown():
            report = self.dialogue.pursue(line, self.warrant)
        if (report.error or {}).get("code") == CANCELLED:
            self.console.print(dialogue.AFTER_CANCEL)
            return None
        unnamed = report.model_copy(update={"next_step": "", "run": None})
        print_report(unnamed if report.outcome == "clarify" else report, self.console)
        return report.run


def chat(warrant: Warrant, console: Console) -> None:
    conversation = TerminalChat(warrant, console)
    if sys.stdin.isatty() and console.is_terminal:
        read = _line_editor(warrant.settings.home, warrant.settings.redact)
        console.print(_WELCOME)
    else:
        read = _piped_reader(console, warrant.settings.redact)
    while not conversation.ended:
        try:
            prompt = "answer> " if conversation.dialogue.waiting else "warrant> "
            if line := read(prompt).strip():
                conversation.hear(line)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            conversation.abandon_question()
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
