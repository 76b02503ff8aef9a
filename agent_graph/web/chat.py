"""One turn of the chat, streamed as JSON lines: each step, then the reply."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from agent_graph.planner.answers import CANCELLED
from agent_graph.runtime.conversation import Conversation, StoredConversation, Turn
from agent_graph.runtime.dialogue import AFTER_CANCEL, COMMANDS, EXAMPLES, HOW_TO_ANSWER, Dialogue
from agent_graph.views.report import Report
from agent_graph.web.api import Words
from agent_graph.web.choices import choices
from agent_graph.web.errors import shown_error
from agent_graph.web.progress import LISTENER
from agent_graph.web.rendering import templates
from agent_graph.web.user_runs import Runs, UserRuns
from guards.core.errors import WarrantError

router = APIRouter(include_in_schema=False)


class Line(BaseModel):
    line: Words
    user: str | None = None
    """Whose name the page shows. Another tab may since have signed in as someone else."""


def transcript(runs: UserRuns) -> dict[str, Any]:
    """What the page needs in order to show the conversation so far."""
    stored = _stored(runs)
    is_busy, conversation = stored.is_busy, stored.read()
    replies = _Replies(runs, conversation)
    turns = [[turn.said, turn.html or replies.of_the_terminal(turn)] for turn in conversation.turns]
    return {"turns": turns, "waiting": conversation.dialogue.waiting, "isBusy": is_busy}


@router.post("/chat")
async def chat(said: Line, runs: Runs) -> StreamingResponse:
    if said.user not in (None, runs.user.name):
        message = f"this browser is now signed in as {runs.user.name}: reload the page"
        raise WarrantError(message, code="forbidden")
    # Refused here while a status can still say so. The run takes its own slot.
    with runs.site.slots:
        headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(
        _lines(said.line.strip(), runs), headers=headers, media_type="application/jsonl"
    )


async def _lines(line: str, runs: UserRuns) -> AsyncIterator[bytes]:
    """If the page goes away, the run still finishes in its thread."""
    loop, steps = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def tell(step: str | None) -> None:
        loop.call_soon_threadsafe(steps.put_nowait, step)

    def reply() -> dict[str, str | None]:
        LISTENER.set(tell)
        try:
            with _stored(runs).turn(line) as (conversation, turn):
                turn.html = _Replies(runs, conversation).hear(line)
                return {"reply": turn.html, "waiting": conversation.dialogue.waiting}
        finally:
            tell(None)

    replying = asyncio.create_task(asyncio.to_thread(reply))
    while (step := await steps.get()) is not None:
        yield orjson.dumps({"step": step}) + b"\n"
    yield orjson.dumps(await replying) + b"\n"


def _stored(runs: UserRuns) -> StoredConversation:
    return StoredConversation(runs.site.warrant.settings, runs.user.name)


@dataclass(frozen=True)
class _Replies:
    """Each command is the method of its name, and returns the reply's HTML."""

    user_runs: UserRuns
    conversation: Conversation

    @property
    def dialogue(self) -> Dialogue:
        return self.conversation.dialogue

    def of_the_terminal(self, turn: Turn) -> str:
        return _reply("elsewhere", turn.run) if turn.run else ""

    def hear(self, line: str) -> str:
        try:
            if command := self.dialogue.command_in(line, COMMANDS):
                name, argument = command
                return str(getattr(self, name.removeprefix("/"))(argument))
            if self.dialogue.waiting and not self.user_runs.may_answer(self.dialogue.waiting):
                self.dialogue.waiting = None  # It was asked in a terminal, with that one's folders.
            return self._report(self.dialogue.pursue(line, self.user_runs))
        except Exception as error:
            return _reply("failure", shown_error(error, self.user_runs.site))

    def help(self, _: str) -> str:
        return _reply("help", EXAMPLES, HOW_TO_ANSWER, COMMANDS)

    def runs(self, _: str) -> str:
        return _reply("recent", self.user_runs.site.warrant.runs())

    def show(self, run: str) -> str:
        return self._report(self.dialogue.show(run, self.user_runs))

    def approve(self, run: str) -> str:
        shown = self.user_runs.show(self.dialogue.chosen(run))
        return _reply("decided", self.user_runs.approve(shown.run or "", shown.digest))

    def reject(self, run: str) -> str:
        return _reply("decided", self.user_runs.reject(self.dialogue.chosen(run)))

    def undo(self, run: str) -> str:
        return _reply("decided", self.user_runs.undo(self.dialogue.chosen(run)))

    def new(self, _: str) -> str:
        self.dialogue.forget()
        self.conversation.turns.clear()
        return _reply("afresh")

    def _report(self, report: Report) -> str:
        if (report.error or {}).get("code") == CANCELLED:
            return _reply("remark", AFTER_CANCEL)
        if report.outcome != "clarify":
            return _reply("judged", report, self.user_runs.user)
        is_waited_for = report.run == self.dialogue.waiting
        return _reply(
            "question", report, choices(report, self.user_runs) if is_waited_for else None
        )


def _reply(macro: str, *arguments: Any) -> str:
    return str(getattr(templates.get_template("replies.html").module, macro)(*arguments))
