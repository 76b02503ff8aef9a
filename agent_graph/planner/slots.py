"""Which words of a request stand for a name that the catalog lacks, or for a value."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Final

from agent_graph.planner.intents import BACKGROUND, Intent
from agent_graph.planner.tokens import Role, Token
from agent_graph.planner.vocabulary import COLUMN_NOUNS, PLACES, TABLE_NOUNS
from agent_graph.planner.wording import learnt_wording

_NOTHING: Final = Token("", "mark")
_MOST_DOUBTFUL: Final = 4
_SLIGHT_LEAD, _CLEAR_LEAD = 0.1, 0.5


def mark_names(tokens: list[Token]) -> None:
    """A table may be called `tests`, and a column `owner`: take what makes the plainer request."""
    wording = learnt_wording()
    wording.mark_roles(tokens)
    doubtful = [t for t in tokens if t.tables and t.word and wording.is_common(t)]
    for token in doubtful[:_MOST_DOUBTFUL]:
        was_wording = token.role == "wording"
        role: Role = "table" if token.table else "column"
        as_name, as_wording = _chance_as(role, token, tokens), _chance_as("wording", token, tokens)
        is_the_only_table = token.is_exact and sum(bool(each.table) for each in tokens) == 1
        lead = -_SLIGHT_LEAD if was_wording else _SLIGHT_LEAD
        is_a_name = as_name + (_CLEAR_LEAD if is_the_only_table else lead) > as_wording
        token.role = role if is_a_name else "wording"


def _chance_as(role: Role, token: Token, tokens: Sequence[Token]) -> float:
    token.role = role
    chances = learnt_wording().chances(tokens)
    return max(chance for name, chance in chances.items() if name != BACKGROUND.name)


def mark_slots(tokens: list[Token], intent: Intent) -> None:
    """The examples say where slots stand. So does English, and a missed name would mislead."""
    wording = learnt_wording()
    settled = {t: t.role for t in tokens if t.tables and t.word and wording.is_common(t)}
    wording.mark_roles(tokens, intent.name)
    for token, role in settled.items():
        token.role = token.role if token.role == "value" else role
    if not any(token.word in ("and", ",") for token in tokens):
        _part_namesakes([token for token in tokens if token.shape == "table"], "table", intent)
        _part_namesakes([token for token in tokens if token.shape == "column"], "column", intent)
    for first, joiner, second in zip(tokens, tokens[1:], tokens[2:], strict=False):
        for item, other in ((first, second), (second, first)) if joiner.word == "and" else ():
            if item.is_unknown and not wording.is_common(item, 40) and other.role != "wording":
                item.role = other.role
    if intent.tables == "none" and intent.job != "change":
        return

    def is_own(token: Token) -> bool:
        is_no_type = token.shape == "type" and intent.name not in ("retype", "add")
        is_free = token.role != "value" and token.word not in ("", *TABLE_NOUNS, *COLUMN_NOUNS)
        return (token.is_unknown or is_no_type) and is_free and not intent.asks_with(token.word)

    for run in runs_of(tokens, is_own):
        if not all(wording.is_common(token, 100) for token in run):
            _mark_a_name(tokens, run, intent)


def _part_namesakes(names: Sequence[Token], role: Role, intent: Intent) -> None:
    """In "the type of jobs.cost", no column called `type` is meant."""
    asking = [token for token in names if token.word and intent.asks_with(token.word, 4)]
    meant = [token for token in names if token not in asking and token.role != "value"]
    if meant and any(token.role == role for token in asking):
        meant[0].role = role
        for token in asking:
            token.role = "wording"


def runs_of(tokens: Sequence[Token], is_part: Callable[[Token], bool]) -> Iterator[list[Token]]:
    return (list(run) for is_kept, run in groupby(tokens, is_part) if is_kept)


def _mark_a_name(tokens: list[Token], run: list[Token], intent: Intent) -> None:
    """The run may be "the X table", "the X column", "the X of a table" or "a table's X"."""
    words = [_NOTHING, *(token for token in tokens if token.shape != "place"), _NOTHING]
    before, after = words[: words.index(run[0])], words[words.index(run[-1]) + 1 :]
    last, following = before[-1], after[0]
    link, owner, *_ = [*(t for t in after if t.word not in ("the", "our", "out")), _NOTHING]
    is_owned = last.word == "'s" or (bool(last.table) and not last.column)
    is_placed = any(each.word in PLACES for each in before[-3:-1]) or following.word in TABLE_NOUNS
    # An order line is no order, so a singular that goes on is the start of another name.
    if last.table and last.word and not last.is_exact and (is_placed or not intent.has_column):
        last.tables, last.table = [], ""
        _mark([last, *run], "table")
    elif following.word in ("table", "dataset") and not is_owned:
        _mark(run, "table")
    elif intent.has_column and (
        following.word in COLUMN_NOUNS
        or (last.word in ("the", "its") and link.word in PLACES and owner.table)
        or (is_owned and not learnt_wording().is_common(run[0], 5))
    ):
        _mark(run, "column")


def _mark(tokens: Sequence[Token], role: Role) -> None:
    for token in tokens:
        token.shape, token.role = "word", role


def join_slots(tokens: list[Token]) -> None:
    """Make one token of each name or value of several words."""
    for before, token in reversed(list(pairwise(tokens))):
        is_plain = {before.shape, token.shape} <= {"word", "title"}
        if is_plain and before.role == token.role and token.role in ("table", "column", "value"):
            before.text = f"{before.text} {token.text}"
            tokens.remove(token)
