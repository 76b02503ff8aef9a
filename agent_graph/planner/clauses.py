"""A goal as its clauses, each with its chance of being each intent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Final

from agent_graph.planner.intents import BACKGROUND, Intent
from agent_graph.planner.tokens import Token
from agent_graph.planner.vocabulary import word_set
from agent_graph.planner.wording import learnt_wording

_ADDING: Final = word_set("and also then plus along")
_JOINERS: Final = _ADDING | word_set(", : - . ? ! ; but so because since")
_PLAIN: Final = 0.9
_NO_RIVAL: Final = 0.7
"""That a request might be no request at all is a smaller doubt than that it might be another."""


@dataclass(slots=True, eq=False)
class Clause:
    tokens: list[Token]
    chances: dict[Intent, float]
    is_added: bool = False
    """It opens with "and" or the like, as a second request does and an aside does not."""

    @property
    def intent(self) -> Intent:
        return max(self.chances, key=self.chances.__getitem__)

    @property
    def chance(self) -> float:
        best = self.intent
        return sum(chance for each, chance in self.chances.items() if each.is_like(best))

    @property
    def sureness(self) -> float:
        """Its intent's chance, given that it probably asks for something."""
        asks = sum(chance for each, chance in self.chances.items() if each is not BACKGROUND)
        return min(1, self.chance / (1 - _NO_RIVAL * max(0, 1 - asks)))

    def likeliest(self, most: int) -> list[Intent]:
        """Where the words say little, what has many examples is what is often asked."""
        able = [each for each in self.chances if each.step and each.description]
        return sorted(able, key=lambda each: -self.chances[each] * len(each.examples))[:most]


def clauses_of(tokens: list[Token], possible: Sequence[Intent], *, follows: bool) -> list[Clause]:
    clauses: list[Clause] = []
    for joiners, part in _parts(tokens):
        is_first = all(each.intent.job in ("", "question") for each in clauses)
        clause = clause_of(part, possible, (part if follows else tokens) if is_first else ())
        goes_on = not joiners and any(each.is_added for each in clauses[-1:])
        clause.is_added = goes_on or not joiners.isdisjoint(_ADDING)
        if clauses and joiners <= {",", "and"} and _goes_on_a_list(clauses[-1], clause):
            before = clauses.pop()
            both = tokens[tokens.index(before.tokens[0]) : tokens.index(part[-1]) + 1]
            clause = clause_of(both, list(clause.chances))
            clause.is_added = before.is_added
        clauses.append(clause)
    return clauses


def clause_of(
    tokens: list[Token], possible: Sequence[Intent], opening: Sequence[Token] = ()
) -> Clause:
    """A goal whose `opening` names a table is about that table, and not about the last result."""
    if any(token.tables and token.role in ("table", "column") for token in opening):
        possible = [each for each in possible if not each.is_about_a_result]
    by_name = learnt_wording().chances(tokens)
    total = sum(by_name[each.name] for each in possible)
    return Clause(tokens, {each: by_name[each.name] / total for each in possible})


def _parts(tokens: Sequence[Token]) -> Iterator[tuple[set[str], list[Token]]]:
    """Yield the words between joiners, after the joiners before them. A question keeps its mark."""
    joiners: set[str] = set()
    part: list[Token] = []
    for token, after in zip_longest(tokens, tokens[1:]):
        is_supposing = token.word == "if" and after is not None and after.word in ("we", "i")
        if part and (token.word in _JOINERS or is_supposing):
            yield joiners, [*part, token] if token.word == "?" else part
            joiners, part = set(), []
        if token.word in _JOINERS:
            joiners.add(token.word)
        else:
            part.append(token)
    if part:
        yield joiners, part


def _goes_on_a_list(first: Clause, second: Clause) -> bool:
    """A joiner between two names makes a list, unless each side is a request of its own kind."""
    is_one_more = second.is_added and len(second.tokens) == 1 and second.intent is BACKGROUND
    is_an_item = is_one_more or _opens_with_a_name(second.tokens)
    if not (is_an_item and _opens_with_a_name(first.tokens[::-1])):
        return False
    are_requests = all(each.intent.step and each.chance > _PLAIN for each in (first, second))
    is_both = any(token.word == "both" for token in first.tokens)
    return is_both or not are_requests or first.intent is second.intent


def _opens_with_a_name(tokens: Sequence[Token]) -> bool:
    telling = (each for each in tokens if each.word not in ("the", "a") and each.shape != "place")
    return next((token.role != "wording" for token in telling), False)
