"""What a person's answer does to the draft that the question was about."""

import re
from collections.abc import Sequence
from typing import Final

from agent_graph.planner.draft import BREAK, Asking, PlanDraft, Word
from agent_graph.planner.grounding.column_names import columns_containing, fitting_columns
from agent_graph.planner.grounding.subject import Subject
from agent_graph.planner.grounding.table_names import leaf, platform_named, split_platform, stems
from agent_graph.planner.grounding.tables import label_of
from agent_graph.planner.rules.changes import TYPE
from agent_graph.planner.rules.goals import read_goal
from agent_graph.planner.rules.sentence import Sentence
from agent_graph.planner.vocabulary import FILLERS
from guards.core.errors import InputError
from guards.core.urns import entity_type, key_parts

MAX_QUESTIONS: Final = 10
_YES: Final = r"(?:y|yes|yeah|yep|yup|sure|ok|okay|correct|right|that one|go ahead)(?:,? please)?"
_NO: Final = r"n|no|nope|none|neither|none of (?:them|these|those)|no,? thanks"
_CANCEL: Final = r"cancel|never ?mind|forget it|stop|quit|abort"
_ORDINALS: Final = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def apply_answer(draft: PlanDraft, candidates: Sequence[str], answer: str) -> PlanDraft:
    """Return the draft to ground next. An answer that settles nothing leaves it as it was."""
    asking = draft.asking or Asking(slot="goal")
    if draft.questions >= MAX_QUESTIONS:
        raise InputError("the goal is still unclear: start again with other words", code="unclear")
    draft = draft.but(asking=None, questions=draft.questions + 1)
    answer = answer.strip()
    plain = answer.lower().rstrip(".!")
    if answer in candidates:
        return _filled(draft, asking, answer)
    if re.fullmatch(_CANCEL, plain):
        raise InputError("the goal was cancelled, and nothing was judged", code="cancelled")
    if re.fullmatch(_YES, plain):
        if asking.offer:
            return draft.but(confirmed=asking.offer)
        return _filled(draft, asking, candidates[0]) if len(candidates) == 1 else draft
    if re.fullmatch(_NO, plain):
        return draft.but(objection="What would you like instead?", proposal=None)
    if (place := _position(plain, len(candidates))) is not None:
        return _filled(draft, asking, candidates[place]) if 0 <= place < len(candidates) else draft
    return _worded(draft, asking, candidates, answer) if answer else draft


def _worded(draft: PlanDraft, asking: Asking, candidates: Sequence[str], answer: str) -> PlanDraft:
    if asking.slot == "to" and (target := _target(draft, answer)):
        return draft.but(options=draft.options | {"to": target})
    goal = read_goal(answer, draft.previous)
    is_new = " " in answer and (goal.objection or (goal.intent and not goal.follows))
    if is_new or asking.slot in ("goal", "confirm"):
        return _new_goal(draft, goal)
    if asking.slot == "to":
        return draft
    words = [w for w in Sentence(answer).words() if w.text and w.text.lower() not in FILLERS]
    name = " ".join(word.text for word in words) or answer
    if asking.slot == "column":
        fits = fitting_columns(name, candidates, "", literal=False)
        fits = fits or columns_containing(name, candidates)
        return _filled(draft, asking, fits[0] if len(fits) == 1 else name)
    fits = _fitting_tables(words, candidates)
    if len(fits) == 1:
        return _filled(draft, asking, fits[0])
    typed = [Word(text="in"), *(word.but(aside=False) for word in Sentence(answer).words())]
    if fits and not any(stems(leaf(w.text)) == stems(leaf(fits[0])) for w in words):
        # "The snowflake one" may still fit several, so it narrows the name and the question.
        typed = [Word(text="in"), *words, *draft.words[asking.start : asking.end]]
    return _replaced(draft, asking, typed) if draft.goal else _filled(draft, asking, answer)


def _new_goal(draft: PlanDraft, goal: PlanDraft) -> PlanDraft:
    subject = Subject(goal.words)
    # The words of a refused change may name two things, so they are not carried over.
    named_one_thing = not (draft.objection and draft.intent)
    if goal.intent and subject.refers_back() and not subject.phrases() and named_one_thing:
        # "Drop it instead" is about whatever the unfinished goal named.
        goal = goal.but(words=draft.words)
    return goal.but(questions=draft.questions)


def _position(answer: str, count: int) -> int | None:
    found = re.fullmatch(r"(?:the |number |no\.? ?|option |#)?(\w+?)(?:\)| one)?", answer)
    if not found or not count:
        return None
    if number := re.fullmatch(r"(\d{1,9})(?:st|nd|rd|th)?", found[1]):
        return int(number[1]) - 1
    if found[1] in _ORDINALS:
        return _ORDINALS.index(found[1])
    return count - 1 if found[1] == "last" else None


def _target(draft: PlanDraft, answer: str) -> str | None:
    lead = r"(?:(?:to|call it|make it|as) )?(?:an? )?"
    shape = TYPE + r"|\w+(?:\([\w ,]*\))?" if draft.intent == "retype" else r"[\w$.-]*[\w$]"
    found = re.fullmatch(rf"{lead}(?:[`\"']([^`\"']+)[`\"']|({shape}))[.!]?", answer, re.IGNORECASE)
    return (found[1] or found[2]) if found else None


def _fitting_tables(words: Sequence[Word], candidates: Sequence[str]) -> list[str]:
    named = [part for word in words for part in split_platform(word.text) if part]
    typed = {stem for part in named for stem in stems(platform_named(part))}
    fits = []
    for candidate in candidates:
        environment = key_parts(candidate)[-1] if entity_type(candidate) else ""
        if typed and typed <= set(stems(f"{label_of(candidate)} {environment}")):
            fits.append(candidate)
    # `orders` means `orders` itself, though `stg_orders` has the word too.
    whole = [urn for urn in fits if set(stems(leaf(urn))) <= typed]
    return whole or fits


def _filled(draft: PlanDraft, asking: Asking, name: str) -> PlanDraft:
    if asking.slot not in ("table", "column"):
        return draft
    return _replaced(draft, asking, [Word(text=name, literal=True, role=asking.slot)])


def _replaced(draft: PlanDraft, asking: Asking, words: Sequence[Word]) -> PlanDraft:
    kept = [BREAK if place in asking.rivals else word for place, word in enumerate(draft.words)]
    before, after = kept[: asking.start], kept[asking.end :]
    return draft.but(words=(*before, BREAK, *words, BREAK, *after))
