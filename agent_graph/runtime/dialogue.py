"""What a conversation remembers between lines and how it reads them, on a terminal or on a page."""

from collections.abc import Collection
from typing import Any, Final, Protocol

from pydantic import BaseModel

from agent_graph.adapters.inputs import validated
from agent_graph.runtime.request import Request
from agent_graph.views.report import Report
from guards.core.errors import InputError

EXAMPLES: Final = (
    "can I rename email to contact_email in the customers table?",
    "and if I drop it instead?",
    "who do I need to tell?",
    "the revenue dashboard looks wrong",
    "where is PII?",
)
AFTER_CANCEL: Final = "Cancelled. Nothing was judged."
HOW_TO_ANSWER: Final = "Answer a question with a number, a name, yes or no, or a new goal."
COMMANDS: Final = {
    "/help": ("", "show this"),
    "/runs": ("", "list recent runs"),
    "/show": ("[RUN]", "show a run in full, by default the last"),
    "/approve": ("[RUN]", "apply the writes of the run last shown"),
    "/reject": ("[RUN]", "turn them down"),
    "/undo": ("[RUN]", "take them back"),
    "/new": ("", "forget the subject, and start afresh"),
}
"""What each takes, and what it does. They are matched by the letter: no model sees them."""
_BARE_WORDS: Final = {"help": "/help", "?": "/help", "exit": "/quit", "quit": "/quit"}
_OF_THE_SUBJECT: Final = ("datasets", "column")


class Runner(Protocol):
    def run(self, request: Request, /) -> Report: ...

    def resume(self, run_id: str, answer: str, /) -> Report: ...

    def show(self, run_id: str, /) -> Report: ...


class Dialogue(BaseModel):
    waiting: str | None = None
    """The run whose question the next line answers."""
    last_run: str | None = None
    """The result last shown, which `/approve` and "why?" are about."""
    previous: dict[str, Any] | None = None
    """The step that a follow-up leans on."""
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

    def show(self, run: str, runner: Runner) -> Report:
        named, self.last_run = run or self.last_run or "last", None
        report = runner.show(named)
        self._remember(report)
        return report

    def forget(self) -> None:
        self.waiting = self.last_run = self.previous = None

    def pursue(self, line: str, runner: Runner) -> Report:
        # If this goal fails or is interrupted, `/approve` must not mean the one before it.
        earlier, self.last_run = self.last_run, None
        fields = {"goal": line, "previous": self.previous, "previous_run": earlier}
        request = validated(Request, fields, "the request")
        waiting, self.waiting = self.waiting, None
        asked = runner.show(waiting) if waiting else None
        if waiting and asked and asked.outcome == "clarify":
            report = runner.resume(waiting, line)
        elif asked and line in (asked.plan or {}).get("datasets", ()):
            report = asked  # The same answer was given elsewhere, as on the run's own page.
        else:
            report = runner.run(request)
        self.waiting = report.run if report.outcome == "clarify" else None
        # A line that was not understood, or that only asked about the result, leaves it in place.
        is_aside = self.waiting or (report.plan or {}).get("job") == "recall"
        if is_aside:
            self.last_run = earlier
        else:
            self._remember(report)
        # That Ollama is absent needs saying once, not after every goal.
        notes = tuple(note for note in report.notes if note not in self.noted)
        self.noted.update(note for note in notes if "so the rules planned" in note)
        return report.model_copy(update={"notes": notes})

    def _remember(self, report: Report) -> None:
        self.last_run = report.run
        results = (each for each in report.results or (report,) if each.plan)
        steps = [each for each in results if (each.plan or {})["job"] not in ("clarify", "recall")]
        if steps:
            self.previous = _after(self.previous or {}, steps[-1])


def _after(previous: dict[str, Any], result: Report) -> dict[str, Any]:
    """A question about the same table, or about none, does not change what "it" is."""
    step: dict[str, Any] = (result.plan or {}) | result.details.get("subject", {})
    if step["job"] != "question" or step.get("column") or not previous:
        return step
    is_same_table = step.get("datasets") == previous.get("datasets")
    if is_same_table or not step.get("datasets"):
        return step | {key: previous[key] for key in _OF_THE_SUBJECT if key in previous}
    return step
