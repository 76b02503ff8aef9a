"""One turn of the chat, streamed as JSON lines: each step, then the reply.

The page holds the dialogue and sends it back, so the server keeps nothing for a browser.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from agent_graph.runtime.dialogue import COMMANDS, EXAMPLES, HOW_TO_ANSWER, Dialogue
from agent_graph.views.report import Report
from agent_graph.web.api import Words
from agent_graph.web.choices import choices
from agent_graph.web.errors import shown_error
from agent_graph.web.progress import LISTENER
from agent_graph.web.rendering import templates
from agent_graph.web.user_runs import Runs, UserRuns

router = APIRouter(include_in_schema=False)


class Turn(BaseModel):
    line: Words
    dialogue: Dialogue = Dialogue()


@router.post("/chat")
async def chat(turn: Turn, runs: Runs) -> StreamingResponse:
    # Refused here while a status can still say so. The run takes its own slot.
    with runs.site.slots:
        headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_lines(turn, runs), headers=headers, media_type="application/jsonl")


async def _lines(turn: Turn, runs: UserRuns) -> AsyncIterator[bytes]:
    """If the page goes away, the run still finishes in its thread."""
    loop, steps = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def tell(step: str | None) -> None:
        loop.call_soon_threadsafe(steps.put_nowait, step)

    def reply() -> str:
        LISTENER.set(tell)
        try:
            return _Conversation(runs, turn.dialogue).hear(turn.line.strip())
        finally:
            tell(None)

    replying = asyncio.create_task(asyncio.to_thread(reply))
    while (step := await steps.get()) is not None:
        yield orjson.dumps({"step": step}) + b"\n"
    last = {"reply": await replying, "dialogue": turn.dialogue.model_dump(mode="json")}
    yield orjson.dumps(last) + b"\n"


@dataclass(frozen=True)
class _Conversation:
    """Each command is the method of its name, and returns the reply's HTML."""

    user_runs: UserRuns
    dialogue: Dialogue

    def hear(self, line: str) -> str:
        try:
            if command := self.dialogue.command_in(line, COMMANDS):
                name, argument = command
                return str(getattr(self, name.removeprefix("/"))(argument))
            return self._report(self.dialogue.pursue(line, self.user_runs))
        except Exception as error:
            return _reply("failure", shown_error(error, self.user_runs.site))

    def help(self, _: str) -> str:
        return _reply("help", EXAMPLES, HOW_TO_ANSWER, COMMANDS)

    def runs(self, _: str) -> str:
        return _reply("recent", self.user_runs.site.warrant.runs())

    def show(self, run: str) -> str:
        return self._report(self.user_runs.show(run or self.dialogue.last_run or "last"))

    def approve(self, run: str) -> str:
        shown = self.user_runs.show(self.dialogue.chosen(run))
        return _reply("decided", self.user_runs.approve(shown.run or "", shown.digest))

    def reject(self, run: str) -> str:
        return _reply("decided", self.user_runs.reject(self.dialogue.chosen(run)))

    def _report(self, report: Report) -> str:
        if report.outcome != "clarify":
            return _reply("judged", report, self.user_runs.user)
        is_waited_for = report.run == self.dialogue.waiting
        return _reply(
            "question", report, choices(report, self.user_runs) if is_waited_for else None
        )


def _reply(macro: str, *arguments: Any) -> str:
    return str(getattr(templates.get_template("replies.html").module, macro)(*arguments))
