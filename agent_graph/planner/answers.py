"""What a person's answer does to the draft that the question was about."""

import re
from collections.abc import Sequence
from typing import Final

from agent_graph.planner.draft import PlanDraft, Question
from agent_graph.planner.offline import LOST
from agent_graph.planner.places import place_named
from agent_graph.planner.spelling import fitting_columns, near_columns, stems
from agent_graph.planner.tables import label_of
from agent_graph.planner.tokens import tidied, tokens_of
from agent_graph.planner.vocabulary import COLUMN_NOUNS, TABLE_NOUNS
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.urns import entity_type, key_parts

MAX_QUESTIONS: Final = 10
CANCELLED: Final = "cancelled"
_YES: Final = r"(?:y|yes|yeah|yep|yup|sure|ok|okay|correct|right|that one|go ahead)(?:,? please)?"
_NO: Final = r"n|no|nope|none|neither|none of (?:them|these|those)|no,? thanks"
_UNSURE: Final = r"(i('m| am)? )?(not sure|do(n't| not) know|no idea|dunno)|idk|whatever|\?*"
_CANCEL: Final = r"cancel|never ?mind|forget it|stop|quit|abort"
_AROUND_A_NAME: Final = {*TABLE_NOUNS, *COLUMN_NOUNS, "mean", "meant", "schema", "thanks"}
OF_THE_GOAL: Final = ("goal", LOST, "confirm")
_ORDINALS: Final = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def apply_answer(draft: PlanDraft, answer: str) -> PlanDraft:
    """Return the draft to read again. An answer that settles nothing leaves the question open."""
    if draft.questions >= MAX_QUESTIONS:
        raise InputError("the goal is still unclear: start again with other words", code="unclear")
    question = draft.asking or Question(about="goal", message="")
    draft = draft.but(asking=None, questions=draft.questions + 1)
    plain = answer.strip().lower().rstrip(".!")
    if re.fullmatch(_CANCEL, plain) and answer not in question.candidates:
        raise InputError("the goal was cancelled, and nothing was judged", code=CANCELLED)
    if re.fullmatch(_YES, plain) and question.offer:
        return draft.but(confirmed=question.offer)
    if re.fullmatch(_NO, plain) and answer not in question.candidates:
        return draft.but(answers=draft.answers | {"goal": "no"}, proposal=())
    value = _value(answer.strip(), plain, question)
    return draft.but(answers=draft.answers | {question.about: value}) if value else draft


def is_short_answer(answer: str, question: Question) -> bool:
    """Whether it can only be an answer, so that it need not be read as a new goal."""
    plain = answer.strip().lower().rstrip(".!")
    is_a_reply = re.fullmatch("|".join((_YES, _NO, _UNSURE, _CANCEL)), plain)
    is_a_choice = answer.strip() in question.candidates or _position(plain, 1) is not None
    is_one_word = " " not in plain and question.about not in OF_THE_GOAL
    return bool(is_a_reply) or is_a_choice or is_one_word or question.about == "text"


def _value(answer: str, plain: str, question: Question) -> str | None:
    candidates = question.candidates
    if answer in candidates:
        return answer
    if re.fullmatch(_YES, plain):
        return candidates[0] if len(candidates) == 1 else None
    if re.fullmatch(_UNSURE, plain) or question.about in OF_THE_GOAL:
        return None
    if candidates and (place := _position(plain, len(candidates))) is not None:
        return candidates[place] if 0 <= place < len(candidates) else None
    tokens = [token for token in tokens_of(tidied(answer)) if not token.is_grammar]
    words = [token.text for token in tokens if token.word not in _AROUND_A_NAME] or [answer]
    if question.about == "text":
        return answer
    if question.about.startswith("to"):
        return words[-1]
    name = " ".join(words)
    if question.about.startswith("column"):
        fits = fitting_columns(name, candidates, "") or near_columns(name, candidates)
    else:
        fits = _fitting_tables(words, candidates)
    return fits[0] if len(fits) == 1 else name


def _position(answer: str, count: int) -> int | None:
    found = re.fullmatch(r"(?:the |number |no\.? ?|option |#)?(\w+?)(?:\)| one)?", answer)
    word = found[1] if found else ""
    if number := re.fullmatch(r"(\d{1,9})(?:st|nd|rd|th)?", word):
        return int(number[1]) - 1
    if word in _ORDINALS:
        return _ORDINALS.index(word)
    return count - 1 if word == "last" else None


def _fitting_tables(words: Sequence[str], candidates: Sequence[str]) -> list[str]:
    typed = {each for word in words for each in stems(place_named(word))}
    fits = []
    for candidate in candidates:
        environment = key_parts(candidate)[-1] if entity_type(candidate) else ""
        if typed and typed <= set(stems(f"{label_of(candidate)} {environment}")):
            fits.append(candidate)
    # `orders` means `orders` itself, though `stg_orders` has the word too.
    return [urn for urn in fits if set(stems(leaf(urn))) <= typed] or fits
