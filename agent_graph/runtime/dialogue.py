"""What a chat remembers between lines and how it reads them, on a terminal or on a page."""

from collections.abc import Collection
from typing import Final, Protocol

from pydantic import BaseModel

from agent_graph.adapters.inputs import validated
from agent_graph.runtime.request import Request
from agent_graph.views.report import Report
from guards.core.errors import InputError

EXAMPLES: Final = (
    "can I rename email to contact_email in the customers table?",
    "and if I drop it instead?",
    "who owns it?",
    "where is PII?",
)
HOW_TO_ANSWER: Final = "Answer a question with a number, a name, yes or no, or a new goal."
COMMANDS: Final = {
    "/help": ("", "show this"),
    "/runs": ("", "list recent runs"),
    "/show": ("[RUN]", "show a run in full, by default the last"),
    "/approve": ("[RUN]", "apply the writes that a run proposed"),
    "/reject": ("[RUN]", "turn them down"),
}
"""What each takes, and what it does. They are matched by the letter: no model sees them."""
_BARE_WORDS: Final = {"help": "/help", "?": "/help", "exit": "/quit", "quit": "/quit"}


class Runner(Protocol):
    def run(self, request: Request, /) -> Report: ...

    def resume(self, run_id: str, answer: str, /) -> Report: ...

    def show(self, run_id: str, /) -> Report: ...


class Dialogue(BaseModel):
    waiting: str | None = None
    """The run whose question the next line answers."""
    last_run: str | None = None
    previous: str | None = None
    """The run whose plan a follow-up leans on. A page is not trusted with the plan itself."""
    noted: set[str] = set()

    def command_in(self, line: str, known: Collection[str]) -> tuple[str, str] | None:
        """Return the command and its argument, or None for a goal or an answer."""
        if not self.waiting and (name := _BARE_WORDS.get(line.lower(), "")) in known:
            return name, ""
        if not line.startswith("/"):
            return None
        name, _, argument = line.partition(" ")
        if name.lower() not in known:
            raise InputError(f"there is no command `{name}`: use one of {', '.join(known)}")
        return name.lower(), argument.strip()

    def chosen(self, run: str) -> str:
        if not (chosen := run or self.last_run):
            raise InputError("there is no run to decide on: state a goal, or name a run")
        return chosen

    def pursue(self, line: str, runner: Runner) -> Report:
        # If this goal fails or is interrupted, `/approve` must not mean the one before it.
        self.last_run = None
        request = validated(Request, {"goal": line, "previous": self._plan(runner)}, "the request")
        waiting, self.waiting = self.waiting, None
        # The question may have been answered elsewhere, as on the run's own page.
        if waiting and runner.show(waiting).outcome == "clarify":
            report = runner.resume(waiting, line)
        else:
            report = runner.run(request)
        self.last_run = report.run
        if report.outcome == "clarify":
            self.waiting = report.run
        elif report.plan and report.plan["job"] != "clarify":
            self.previous = report.run
        # That Ollama is absent needs saying once, not after every goal.
        notes = tuple(note for note in report.notes if note not in self.noted)
        self.noted.update(notes)
        return report.model_copy(update={"notes": notes})

    def _plan(self, runner: Runner) -> object:
        try:
            return _last_plan(runner.show(self.previous)) if self.previous else None
        except InputError:  # A page can outlive the ledger that held its runs.
            return None


def _last_plan(report: Report) -> object:
    return (report.results or (report,))[-1].plan
