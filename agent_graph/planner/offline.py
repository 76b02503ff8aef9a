"""The offline planner: each clause's nearest example, with its slots filled from the catalog."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Final

from agent_graph.planner.clauses import Clause, clauses_of, is_request
from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.examples import Examples, Nearness
from agent_graph.planner.guess import likeliest
from agent_graph.planner.intents import AGAIN, Intent
from agent_graph.planner.names import Names
from agent_graph.planner.said import Said
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.vocabulary import PLATFORMS, TABLE_NOUNS
from guards.core.words import listed

LOST: Final = "wording"
"""What the question is about when no example is near."""
_LIKELY: Final = 3.5
"""The score from which a guess is worth offering."""
_CLEAR_LEAD: Final = 1.5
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

    @property
    def is_weak(self) -> bool:
        return self.is_guess or bool(self.left)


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

    def read(self, goal: str, names: Names, previous: Json, reading: Reading) -> None:
        """Fill the reading in, or raise UnclearError. What was found until then stays in it."""
        text = tidied(goal)
        tokens = tokens_of(text)
        clauses = clauses_of(tokens, self.examples)
        if not any(each.is_plain or each.intent is AGAIN for each in clauses):
            clauses = self._guessed(text, clauses, names, previous, reading)
        requests = self._requests(clauses, previous)
        if not requests and any(clause.is_negated for clause in clauses):
            raise UnclearError("goal", "That says what is not so, or not to do. What should I do?")
        if not requests:
            raise self._lost(self.intents)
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
            is_respelt = bool(clause.near and clause.near.is_respelt)
            is_disputed = not said.repeats and self._is_disputed(said.tokens, intent)
            is_unsure = is_respelt or reading.is_guess or bool(said.doubts)
            reading.needs_confirming |= is_disputed or (is_unsure and not intent.only_reads)
            reading.is_guess |= is_respelt or is_disputed
            reading.doubts += said.doubts
        reading.left = [_typed(text, tokens, each) for each in clauses if _is_left(tokens, each)]

    def _requests(self, clauses: Sequence[Clause], previous: Json) -> list[tuple[Clause, Intent]]:
        again = self.intent_of(previous)
        pairs = ((each, again if each.intent is AGAIN else each.intent) for each in clauses)
        requests = [(clause, intent) for clause, intent in pairs if intent]
        if len(requests) > _MOST_REQUESTS:
            raise UnclearError("goal", "That asks for many things. Which come first?")
        return requests

    def _is_disputed(self, clause: Sequence[Token], intent: Intent) -> bool:
        """Whether the clause's words, all taken together, speak clearly for another request."""
        words = [token for token in clause if token.word not in PLATFORMS | TABLE_NOUNS]
        scores = self.examples.by_keywords(words)
        rivals = (
            score
            for each, score in scores.items()
            if each.step != intent.step
            and not (each.is_about_a_result or intent.job in each.restates)
        )
        return max(rivals) > scores[intent] + _CLEAR_LEAD

    def _guessed(
        self, text: str, clauses: list[Clause], names: Names, previous: Json, reading: Reading
    ) -> list[Clause]:
        """A guess is offered first, unless an example that nearly fits says the same."""
        tokens = tokens_of(text)
        whole = Clause(0, len(tokens))
        said = Said(text, tokens, whole, _ANY, names, {})
        named = {place for each in said.own for place in range(each.start, each.end)}
        unnamed = [
            Token("X", "name") if at in named or token.kind == "name" else token
            for at, token in enumerate(tokens)
            if at not in said.mentions.qualifiers and not {at - 1, at} <= named
        ]
        has_table = any(each.is_table or each.is_literal for each in said.own)
        ranked = [
            (intent, score)
            for intent, score in likeliest(unnamed, self.examples, names.meaning)
            if not intent.is_about_a_result or (previous and not has_table)
        ]
        best, score = ranked[0]
        reading.is_guess = True
        agreeing = [each for each in clauses if each.intent is best]
        if agreeing:
            return [
                each if each is agreeing[0] else Clause(each.start, each.end) for each in clauses
            ]
        has_subject = said.own or previous.get("datasets") or best.tables == "none"
        if score >= _LIKELY and has_subject:
            reading.needs_confirming = True
            return [Clause(0, len(tokens), Nearness(best, score, ()))]
        # A bare name asks for nothing yet, but an "it" in the answer means it.
        with suppress(UnclearError):
            if said.own:
                said.column(said.table())
                reading.subject = said.subject
        raise self._lost([intent for intent, _ in ranked])

    def _lost(self, nearest: Sequence[Intent]) -> UnclearError:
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


def _is_left(tokens: Sequence[Token], clause: Clause) -> bool:
    is_read = clause.near or clause.is_negated or clause.is_restatement
    return not is_read and is_request(tokens[clause.start : clause.end])


def _typed(text: str, tokens: Sequence[Token], clause: Clause) -> str:
    end = tokens[clause.end].start if clause.end < len(tokens) else len(text)
    return text[tokens[clause.start].start : end].strip(" ,.;?!").removeprefix("and ")
