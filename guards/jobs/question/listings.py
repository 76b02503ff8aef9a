"""Finding assets: by what they hold, or by owner, lack of one, domain, tag or platform."""

from collections.abc import Callable, Iterable, Mapping
from typing import Final

from guards.core.case import Case
from guards.core.snapshot import Asset
from guards.core.words import counted, listed, single_line, words_of
from guards.jobs.question.answer import (
    Answer,
    logical_tables,
    nothing,
    owner_names,
    table_of,
    urns_of,
)
from guards.jobs.question.step import QuestionStep

_FACETS: Final[Mapping[str, Callable[[Asset], Iterable[str]]]] = {
    "owned by": lambda asset: (owner.name for owner in asset.owners),
    "in the domain": lambda asset: (domain.name for domain in asset.domains),
    "marked": lambda asset: (label.name for label in asset.labels),
}
_OF_ANY_GROUP: Final = frozenset({"team", "group", "domain", "the"})


def found(case: Case) -> Answer:
    """The matches were ranked while observing, since that may need the sentence model."""
    phrase, rows, assets = QuestionStep.of(case.plan).text, [], []
    for urn, name in case.facts["matches"]:
        asset = case.snapshot.assets[urn]
        about = asset.column(name) if name else asset
        rows.append(
            (asset.title, name or "", single_line(about.description if about else "")[:120])
        )
        assets.append(asset)
    if not rows:
        return Answer(nothing(case, f'table or column whose words are like "{phrase}"'), ())
    first = [f"{name} in {title}" if name else title for title, name, _ in rows[:3]]
    message = f'Nearest to "{phrase}", by names and descriptions: {listed(first)}.'
    return Answer(message, urns_of(assets), table_of("Matches", ("Table", "Column", ""), rows))


def listing(case: Case) -> Answer:
    step = QuestionStep.of(case.plan)
    tables = logical_tables(case.snapshot, case.facts["scope"])
    words, stated = _telling(step.text or ""), [f"on {step.platform}"] if step.platform else []
    for phrase, names_of in _FACETS.items():
        names = {name for members in tables for member in members for name in names_of(member)}
        if meant := _meant(words, names, in_part=phrase == "owned by"):
            tables = [t for t in tables if any(meant & set(names_of(member)) for member in t)]
            words -= {word for name in meant for word in _telling(name)}
            stated.append(f"{phrase} {listed(sorted(meant))}")
    if step.topic == "unowned":
        tables = [members for members in tables if not case.snapshot.owners(members[0].urn)]
        stated.append("with no owner")
    # Beside an owner, a domain or a tag, a word that no asset has is only talk: "at present".
    every = (_telling(_text_of(asset)) for asset in case.snapshot.assets.values())
    unknown = words.difference(*every) if len(stated) > bool(step.platform) else set()
    if words := words - unknown:
        tables = [t for t in tables if any(words <= _telling(_text_of(member)) for member in t)]
        stated.append(f'with the words "{" ".join(sorted(words))}"')
    which = ", ".join(stated) or "at all"
    if not tables:
        return Answer(nothing(case, f"assets {which}"), ())
    titles = [members[0].title for members in tables]
    rows = ((t[0].title, owner_names(case.snapshot, t[0].urn)) for t in tables)
    count = f"{'At least ' if case.snapshot.gaps else ''}{counted(len(tables), 'asset')}"
    message = f"{count} {', '.join(stated) or 'in all'}: {listed(titles)}."
    message += f' I left out "{" ".join(sorted(unknown))}", which no asset has.' if unknown else ""
    table = table_of("Assets", ("Asset", "Owners"), rows)
    return Answer(message, urns_of(members[0] for members in tables), table)


def _meant(words: set[str], names: set[str], *, in_part: bool) -> set[str]:
    """Those whose every word was typed, the longest only. A person may go by one name."""
    whole = {name for name in names if _telling(name) and _telling(name) <= words}
    longest = max((len(_telling(name)) for name in whole), default=0)
    if whole or not in_part:
        return {name for name in whole if len(_telling(name)) == longest}
    return {name for name in names if words and words <= _telling(name)}


def _telling(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words_of(text)} - _OF_ANY_GROUP


def _text_of(asset: Asset) -> str:
    return " ".join([asset.name, asset.description, *(column.name for column in asset.columns)])
