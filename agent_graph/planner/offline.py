"""The offline planner: each clause's nearest examples, with slots filled from the catalog."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Final

from agent_graph.planner.asked import WORTH_OFFERING, Asked, asked_in, by_meaning
from agent_graph.planner.draft import Json, UnclearError
from agent_graph.planner.intents import AGAIN, NO_REQUEST, OFF_TOPIC, Intent
from agent_graph.planner.mentions import with_names
from agent_graph.planner.names import Names
from agent_graph.planner.said import Said
from agent_graph.planner.slots import join_slots, mark_slots
from agent_graph.planner.steps import is_contradictory, merged_steps, steps_for
from agent_graph.planner.subjects import subjects_of
from agent_graph.planner.tokens import Token, tidied, tokens_of
from agent_graph.planner.wording import learnt_wording
from guards.core.words import listed

LOST: Final = "wording"
"""What the question is about when no example is near."""
SURE, LIKELY = 0.85, 0.5
_MOST_REQUESTS: Final = 8
_ANY: Final = replace(AGAIN, has_column=True, only_reads=True)


@dataclass(slots=True)
class Reading:
    planner: str
    sureness: float = 0
    """That the steps are of the kinds asked for."""
    doubts: list[str] = field(default_factory=list)
    doubts_matter: bool = False
    """A verdict or a write would rest on them, or they may be half of what was asked."""
    left: list[str] = field(default_factory=list)
    """What may have been a request and was not understood, as it was typed."""
    subject: Json = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class OfflinePlanner:
    def __init__(self, intents: Sequence[Intent]) -> None:
        self.intents = intents

    def intents_in(self, goal: str) -> list[Intent]:
        """By the wording alone."""
        asked = asked_in(tokens_of(tidied(goal)), self.intents, follows=True)
        intents = (each.intent for each in asked.requests if asked.sureness > LIKELY)
        return [each for each in intents if each not in (AGAIN, *NO_REQUEST)]

    def intent_of(self, step: Json) -> Intent | None:
        operations = [change["operation"] for change in step.get("changes", ())]
        step = {"operation": operations[0]} | step if operations else step
        fitting = [each for each in self.intents if each.step and each.step.items() <= step.items()]
        return max(fitting, key=lambda intent: len(intent.step), default=None)

    def read(self, goal: str, names: Names, previous: Json, reading: Reading) -> list[Json]:
        """Return the steps, or raise UnclearError. What was found stays in the reading."""
        text, last = tidied(goal), self.intent_of(previous) or OFF_TOPIC
        tokens = with_names(tokens_of(text), names)
        asked = self._asked(tokens, names, bool(previous), reading)
        intents = {each: last if each.intent is AGAIN else each.intent for each in asked.requests}
        if OFF_TOPIC in intents.values() or asked.sureness < WORTH_OFFERING:
            raise _lost(asked, Said(text, tokens, tokens, _ANY, names, {}), reading)
        for clause, intent in intents.items():
            if not intent.step:
                raise UnclearError("goal", f"{intent.description} What should I do instead?")
            mark_slots(clause.tokens, intent)
        join_slots(tokens)
        steps: list[Json] = []
        for clause, intent in intents.items():
            own = [token for token in clause.tokens if token in tokens]
            said = Said(text, tokens, own, intent, names, previous, clause.intent is AGAIN)
            try:
                steps += steps_for(said)
            finally:
                reading.subject = said.subject or reading.subject
            reading.doubts += said.doubts
            reading.doubts_matter |= bool(reading.doubts) and not intent.only_reads
        changes = [each for step in steps for each in step.get("changes", ())]
        _note_the_rest(text, asked, changes, reading)
        return merged_steps(steps)

    def _asked(self, tokens: list[Token], names: Names, follows: bool, reading: Reading) -> Asked:
        wording = learnt_wording()
        slips = {token: word for token in tokens if (word := wording.nearly(token))}
        for token, word in slips.items():
            token.word = word
        asked = asked_in(tokens, self.intents, follows=follows)
        names_asked = [each.intent.name for each in asked.requests]
        telling = (t for t in slips if any(wording.speaks_for(t, name) for name in names_asked))
        reading.doubts += [f"I took `{token.text}` for `{token.word}`." for token in telling]
        known = [wording.knows(token) for token in tokens if token.shape in ("word", "title")]
        if asked.sureness < SURE and known.count(False) > known.count(True) + 1:
            return replace(asked, sureness=0)  # It is probably not English.
        if asked.sureness < SURE and len(asked.requests) == 1:
            asked = by_meaning(asked, names.meaning)
        if len(asked.requests) > _MOST_REQUESTS:
            raise UnclearError("goal", "That asks for many things. Which come first?")
        reading.sureness = asked.sureness
        return asked


def _lost(asked: Asked, said: Said, reading: Reading) -> UnclearError:
    with suppress(UnclearError):  # A bare name asks for nothing yet, but "it" will mean it.
        if any(token.tables for token in said.tokens):
            reading.subject = subjects_of(said)[0].fields
    things = [f'{each.description} ("{each.examples[0]}")' for each in asked.whole.likeliest(3)]
    return UnclearError(LOST, f"I could not tell what to do. I can {listed(things)}.")


def _note_the_rest(text: str, asked: Asked, changes: Sequence[Json], reading: Reading) -> None:
    """What no step has may be half of what was asked, and a verdict on half would mislead."""
    for clause in (each for each in asked.left if not any(t.is_used for t in each.tokens)):
        first, last = clause.tokens[0], clause.tokens[-1]
        reading.left.append(text[first.start : last.start + len(last.text)].rstrip("?"))
    reading.doubts_matter |= is_contradictory(changes)
    planned = {str(each.get(key)).lower() for each in changes for key in ("column", "to")}
    unused = (t for t in asked.whole.tokens if not t.is_used and t.role != "wording")
    strays = [t for t in unused if t.text.lower() not in planned and _is_stray(t, asked, changes)]
    if strays:
        reading.doubts.append(f"I could not place {listed([f'`{t.text}`' for t in strays])}.")
        reading.doubts_matter = True


def _is_stray(token: Token, asked: Asked, changes: Sequence[Json]) -> bool:
    request = next((each for each in asked.requests if token in each.tokens), None)
    aside = next((each for each in asked.asides if token in each.tokens), None)
    if changes:
        is_a_name = token.shape in ("name", "column") and not token.word
        return bool((request or aside) and is_a_name) or bool(request and token.role == "column")
    if request:
        return bool(token.table) and not token.word and request.intent.tables == "one"
    return bool(token.table and aside and aside.is_added)
