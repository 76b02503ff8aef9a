"""The offline planner: each clause's nearest example, with its slots filled from the catalog."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Final

from agent_graph.planner.clauses import Clause, clauses_of, is_request
from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.examples import Examples, Nearness
from agent_graph.planner.guess import is_disputed, likeliest
from agent_graph.planner.intents import AGAIN, Intent
from agent_graph.planner.names import Names
from agent_graph.planner.said import Said
from agent_graph.planner.tokens import Token, tidied, tokens_of
from guards.core.names import leaf
from guards.core.words import listed

LOST: Final = "wording"
"""What the question is about when no example is near."""
_LIKELY: Final = 3.5
"""The score from which a guess is worth offering."""
_ANY: Final = Intent("any", "", "", only_reads=True)
_MOST_REQUESTS: Final = 8


@dataclass(slots=True)
class Reading:
    steps: list[Json] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    needs_confirming: bool = False
    left: list[str] = field(default_factory=list)
    """The requests that were not understood, as they were typed."""
    subject: Json = field(default_factory=dict)
    is_guess: bool = False


class OfflinePlanner:
    def __init__(self, intents: Sequence[Intent]) -> None:
        self.intents = intents
        self.examples = Examples([*intents, AGAIN])

    def intents_in(self, goal: str) -> list[Intent]:
        """By the wording alone."""
        clauses = clauses_of(tokens_of(tidied(goal)), self.examples)
        return [each.intent for each in clauses if each.intent]

    def intent_of(self, step: Json) -> Intent | None:
        operations = [change["operation"] for change in step.get("changes", ())]
        step = {"operation": operations[0]} | step if operations else step
        fitting = [each for each in self.intents if each.step and each.step.items() <= step.items()]
        return max(fitting, key=lambda intent: len(intent.step), default=None)

    def description_of(self, step: Json) -> str:
        intent = self.intent_of(step)
        return intent.description if intent else "give the model's own answer"

    def read(self, goal: str, names: Names, previous: Json, reading: Reading) -> None:
        """Fill the reading in, or raise UnclearError. What was found until then stays in it."""
        text = tidied(goal)
        tokens = tokens_of(text)
        clauses = clauses_of(tokens, self.examples)
        repeats = previous and any(each.intent is AGAIN for each in clauses)
        if not (repeats or any(each.is_plain for each in clauses)):
            whole = Said(text, tokens_of(text), Clause(0, len(tokens)), _ANY, names, previous)
            clauses = self._guessed(whole, clauses, reading)
        requests = self._requests(clauses, previous)
        for clause, _ in requests:
            for place in clause.near.places if clause.near else ():
                tokens[place].is_used = not tokens[place].is_grammar
        for clause, intent in requests:
            if not intent.step:
                raise UnclearError("goal", f"{intent.description} What should I do instead?")
            said = Said(text, tokens, clause, intent, names, previous)
            try:
                reading.steps = merged_steps([*reading.steps, _step_of(said)])
            finally:
                reading.subject = said.subject or reading.subject
            if is_disputed(said, self.examples):
                reading.is_guess = reading.needs_confirming = True
            reading.is_guess |= clause.is_respelt
            reading.doubts += said.doubts
            if not intent.only_reads and (reading.is_guess or said.doubts):
                reading.needs_confirming = True
        if unplaced := _unplaced(tokens, clauses, reading.steps):
            reading.doubts.append(f"I could not place {listed(unplaced)}.")
            reading.needs_confirming = True
        reading.left = [_typed(text, tokens, each) for each in clauses if _is_left(tokens, each)]

    def _requests(self, clauses: Sequence[Clause], previous: Json) -> list[tuple[Clause, Intent]]:
        again = self.intent_of(previous)
        pairs = ((each, again if each.intent is AGAIN else each.intent) for each in clauses)
        requests = [(clause, intent) for clause, intent in pairs if intent]
        if not requests and any(clause.is_negated for clause in clauses):
            raise UnclearError("goal", "That says what is not so, or not to do. What should I do?")
        if not requests:
            raise _lost(self.intents)
        if len(requests) > _MOST_REQUESTS:
            raise UnclearError("goal", "That asks for many things. Which come first?")
        return requests

    def _guessed(self, said: Said, clauses: list[Clause], reading: Reading) -> list[Clause]:
        """A guess is offered first, unless an example that nearly fits says the same."""
        ranked = likeliest(said, self.examples)
        best, score = ranked[0]
        reading.is_guess = True
        near_best = [intent for intent, _ in ranked[:3]]
        whole = (c for c in clauses if c.near and not c.near.is_loose and c.intent in near_best)
        if agreeing := [c for c in clauses if c.intent is best] or list(whole):
            return agreeing[:1]
        if score >= _LIKELY and (said.own or said.previous or best.tables == "none"):
            reading.needs_confirming = True
            known = (at for at in said.places if self.examples.knows(said.all_tokens[at]))
            wording = tuple(at for at in known if not said.mentions.is_named(at))
            return [replace(said.clause, near=Nearness(best, score, wording))]
        with suppress(UnclearError):  # A bare name asks for nothing yet, but "it" will mean it.
            if said.own:
                said.column(said.table())
                reading.subject = said.subject
        raise _lost([intent for intent, _ in ranked])


def _lost(nearest: Sequence[Intent]) -> UnclearError:
    things = [f'{each.description} ("{example_of(each)}")' for each in nearest[:3]]
    return UnclearError(LOST, f"I could not tell what to do. I can {listed(things)}.")


def example_of(intent: Intent) -> str:
    return intent.examples.partition("|")[0].strip()


def _step_of(said: Said) -> Json:
    intent = said.intent
    step: dict[str, Any] = dict(intent.step)
    if said.repeats:
        step |= {
            k: v for k, v in said.previous.items() if k not in ("datasets", "column", "changes")
        }
    step |= intent.values(said) if intent.values else {}
    if intent.tables == "none" or "datasets" in step:
        return step
    if intent.tables == "one":
        tables = said.copies() if intent.only_reads else [said.table()]
    else:
        tables = said.tables(required=intent.tables == "several")
    step["datasets"] = [table.urn for table in tables]
    if intent.has_column and tables and (column := said.column(tables[0])):
        step["column"] = column
    return step


def merged_steps(steps: Sequence[Json]) -> list[Json]:
    """Changes make one set. The same request in other words is no second step."""
    merged: dict[str, Json] = {}
    for step in steps:
        keys = ("job",) if "changes" in step else ("job", "topic", "about", "datasets", "action")
        earlier = merged.setdefault(repr([step.get(key) for key in keys]), dict(step))
        earlier |= step | earlier
        if "changes" in step:
            new = [each for each in step["changes"] if each not in earlier["changes"]]
            earlier["changes"] = [*earlier["changes"], *new]
    return list(merged.values())


def _unplaced(tokens: Sequence[Token], clauses: Sequence[Clause], steps: list[Json]) -> list[str]:
    """A name beside a change may be a second change, and a verdict on half would mislead."""
    unread = (each for each in clauses if not (each.near or each.is_negated))
    names = (t.text for each in unread for t in tokens[each.start : each.end] if t.kind == "name")
    is_change, planned = any("changes" in step for step in steps), str(steps).lower()
    return [f"`{name}`" for name in names if is_change and leaf(name).lower() not in planned]


def _is_left(tokens: Sequence[Token], clause: Clause) -> bool:
    is_read = clause.near or clause.is_negated or clause.is_restatement
    return not is_read and is_request(tokens[clause.start : clause.end])


def _typed(text: str, tokens: Sequence[Token], clause: Clause) -> str:
    end = tokens[clause.end].start if clause.end < len(tokens) else len(text)
    return text[tokens[clause.start].start : end].strip(" ,.;?!").removeprefix("and ")
