"""The offline planner: each clause's nearest examples, with slots filled from the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

from agent_graph.planner.asked import WORTH_OFFERING, Asked, Clause, asked_in, by_meaning
from agent_graph.planner.draft import Json, Steps, UnclearError, merged_steps
from agent_graph.planner.intents import AGAIN, NO_REQUEST, OFF_TOPIC, Intent
from agent_graph.planner.mentions import with_names
from agent_graph.planner.said import Reading, Said
from agent_graph.planner.subjects import subject_fields, subjects_of, tables_of
from agent_graph.planner.tables import urns
from agent_graph.planner.tokens import Token, join_slots, tidied, tokens_of
from agent_graph.planner.wording import learnt_wording
from guards.core.words import listed

LOST: Final = "wording"
"""What the question is about when no example is near."""
SURE, LIKELY = 0.85, 0.5
_MOST_REQUESTS: Final = 8


@dataclass(frozen=True)
class OfflinePlanner:
    intents: Sequence[Intent]

    def intents_in(self, goal: str) -> list[Intent]:
        """By the wording alone."""
        asked = asked_in(tokens_of(tidied(goal)), self.intents, follows=True)
        intents = (each.intent for each in asked.requests if asked.sureness > LIKELY)
        return [each for each in intents if each not in (AGAIN, *NO_REQUEST)]

    def intent_of(self, step: Json) -> Intent | None:
        step = step["changes"][0] | step if step.get("changes") else step
        fitting = [each for each in self.intents if each.step and each.step.items() <= step.items()]
        return max(fitting, key=lambda intent: len(intent.step), default=None)

    def read(self, reading: Reading) -> Steps:
        """Return the steps, or raise UnclearError."""
        text, last = tidied(reading.goal), self.intent_of(reading.previous) or OFF_TOPIC
        tokens = with_names(tokens_of(text), reading.names)
        asked = self._asked(tokens, reading)
        intents = {each: last if each.intent is AGAIN else each.intent for each in asked.requests}
        if OFF_TOPIC in intents.values() or asked.sureness < WORTH_OFFERING:
            raise _lost(asked, reading)
        reading.sureness = asked.sureness
        for clause, intent in intents.items():
            if not intent.step:
                raise UnclearError("goal", f"{intent.description} What should I do instead?")
            context = clause.tokens if len(intents) > 1 else tokens
            learnt_wording().mark_roles(context, clause.intent.name)
        join_slots(tokens)
        steps: Steps = []
        for clause, intent in intents.items():
            own = [token for token in clause.tokens if token in tokens]
            steps += _steps(Said(text, tokens, own, intent, reading, clause.intent is AGAIN))
        _note_the_rest(text, asked, [c for step in steps for c in step.get("changes", ())], reading)
        return merged_steps(steps)

    def _asked(self, tokens: list[Token], reading: Reading) -> Asked:
        wording = learnt_wording()
        slips = {token: word for token in tokens if (word := wording.nearly(token))}
        for token, word in slips.items():
            token.word = word
        asked = asked_in(tokens, self.intents, follows=bool(reading.previous))
        telling = (t for t in slips for c in asked.requests if wording.speaks_for(t, c.intent.name))
        reading.doubts += [f"I took `{token.text}` for `{token.word}`." for token in telling]
        known = [wording.is_common(t, 1) for t in tokens if t.shape in ("word", "title")]
        if len(asked.requests) > _MOST_REQUESTS:
            raise UnclearError("goal", "That asks for many things. Which come first?")
        if asked.sureness < SURE and known.count(False) > known.count(True) + 1:
            return replace(asked, sureness=0)  # It is probably not English.
        is_open = asked.sureness < SURE and len(asked.requests) == 1
        return by_meaning(asked, reading.names.meaning) if is_open else asked


def _lost(asked: Asked, reading: Reading) -> UnclearError:
    # A bare name asks for nothing yet, but "it" will mean it.
    if named := next((token for token in asked.whole.tokens if token.tables), None):
        reading.subject = subject_fields(named.tables, named.column)
    things = [f'{each.description} ("{each.examples[0]}")' for each in asked.whole.likeliest(3)]
    return UnclearError(LOST, f"I could not tell what to do. I can {listed(things)}.")


def _steps(said: Said) -> Steps:
    intent, step = said.intent, dict(said.intent.step)
    if said.repeats:
        names = ("datasets", "column", "changes")
        step |= {key: value for key, value in said.reading.previous.items() if key not in names}
    step |= intent.values(said) if intent.values else {}
    if intent.tables == "none" or "datasets" in step:
        return [{"datasets": []} | step]
    if intent.tables == "one":
        return [step | subject_fields(*subject) for subject in subjects_of(said)]
    return [step | {"datasets": urns(tables_of(said, required=intent.tables == "several"))}]


def _note_the_rest(text: str, asked: Asked, changes: list[Json], reading: Reading) -> None:
    """What no step has may be half of what was asked, and a verdict on half would mislead."""
    for clause in (c for c in asked.asides if c.is_left and not any(t.is_used for t in c.tokens)):
        words = text[clause.tokens[0].start : clause.tokens[-1].start + len(clause.tokens[-1].text)]
        reading.left.append(f'I found no request in "{words.rstrip("?")}", so I left it.')
    planned = {str(each.get(key)).lower() for each in changes for key in ("column", "to")}
    for clause in (*asked.requests, *asked.asides):
        for token in (each for each in clause.tokens if each.text.lower() not in planned):
            if _is_stray(token, clause, clause in asked.requests, bool(changes)):
                reading.doubts.append(f"I could not place `{token.text}`.")
                reading.doubts_matter = True


def _is_stray(token: Token, clause: Clause, is_asked: bool, is_a_change: bool) -> bool:
    wording, name = learnt_wording(), token.after
    if token.is_used:
        return False
    if token.role == "wording":  # A billing email may not be `email`.
        is_known = wording.is_common(token, 40) or wording.speaks_for(token, clause.intent.name)
        is_before_a_name = name.is_used and bool(name.tables and name.word)
        return is_a_change and is_before_a_name and token.is_unknown and not is_known
    if is_a_change:
        is_spelt = not token.word and (is_asked or token.shape in ("name", "column"))
        is_more = token.role == "type" or (token.role == "value" and clause.is_added)
        return is_spelt or is_more or (is_asked and token.role == "column")
    is_one_too_many = not token.word and clause.intent.tables == "one"
    return bool(token.table) and (is_one_too_many if is_asked else clause.is_added)
