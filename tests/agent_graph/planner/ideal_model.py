"""A mock Ollama that replies to each goal with the steps of its label."""

import json
from contextlib import contextmanager

import httpx
import respx

from agent_graph.jobs import offline_planner
from agent_graph.planner.model.ollama import DEFAULT_MODEL

HOST = "http://ollama.test:11434"
INTENTS = {"incident": "contain", "investigation": "investigate"}
READING = {each.name for each in offline_planner().intents if each.only_reads}


@contextmanager
def ideal_model(goals):
    labels = {goal: label for goal, _, label in goals}

    def chat(request):
        body = json.loads(request.content)
        asked = json.loads(body["messages"][1]["content"])
        if "outcome" in asked:
            reply = {"outcome": asked["outcome"], "explanation": "The reasons are listed."}
        else:
            reply = _turn(labels.get(asked.get("goal"), "ask"))
        message = {"role": "assistant", "content": json.dumps(reply)}
        return httpx.Response(200, json={"message": message})

    with respx.mock(assert_all_called=False) as router:
        router.get(f"{HOST}/api/tags").respond(json={"models": [{"model": DEFAULT_MODEL}]})
        router.post(f"{HOST}/api/chat").mock(side_effect=chat)
        router.route(host="127.0.0.1").pass_through()  # The embedded catalog.
        yield


def _turn(label):
    reading = label.partition(" > ")[0].split(" | ")[0]
    if reading == "ask" or "?" in reading:
        return {"action": "unclear"}
    return {"action": "plan", "steps": [_step(each) for each in reading.split(" + ")]}


def _step(request):
    kind, name, value = (*request.split(" ", 2), "", "")[:3]
    table, _, column = name.partition(".")
    # A question is about every copy of a table, and a verdict needs one.
    tables = [table if kind in READING else f"snowflake:{table}"] if table else []
    return {"intent": INTENTS.get(kind, kind), "tables": tables, "column": column, "value": value}
