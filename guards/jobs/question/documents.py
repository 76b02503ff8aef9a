"""What the glossary and the catalog's documents say. Their text is quoted, and never acted on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case
from guards.core.words import single_line, words_of
from guards.jobs.question.answer import Answer, nothing, table_of
from guards.jobs.question.step import QuestionStep

_QUOTED_LINES: Final = 10
_MOST_PASSAGES: Final = 6
_LONGEST_PASSAGE: Final = 400
_STEM: Final = 5


@dataclass(frozen=True, slots=True)
class Document:
    """Or a glossary term, with its definition as the text."""

    urn: str
    title: str
    text: str
    assets: tuple[str, ...] = ()
    is_runbook: bool = False

    @property
    def lines(self) -> list[str]:
        return [line for line in map(single_line, self.text.splitlines()) if line.strip("#-|: ")]

    @property
    def opening(self) -> str:
        return "\n".join(f"> {line[:_LONGEST_PASSAGE]}" for line in self.lines[:_QUOTED_LINES])


def term(case: Case) -> Answer:
    phrase = QuestionStep.of(case.plan).text or ""
    wanted = _stems(phrase)
    passages = [
        (document, line[:_LONGEST_PASSAGE])
        for document in _documents(case)
        for line in _lines_about(document, wanted)
    ]
    # A line that begins with the term defines it, where another may only mention it.
    passages.sort(key=lambda each: not _is_defining(each[0], each[1], wanted))
    del passages[_MOST_PASSAGES:]
    if not passages:
        return Answer(nothing(case, f'glossary term or document that speaks of "{phrase}"'), ())
    document, line = passages[0]
    table = table_of("Also", ("Source", "Says"), ((d.title, text) for d, text in passages[1:]))
    sources = tuple(dict.fromkeys(each.urn for each, _ in passages))
    return Answer(f'"{document.title}" says: {line}', sources, table)


def runbook(case: Case) -> Answer:
    found = runbook_for(case, QuestionStep.of(case.plan).text or "", case.plan.datasets)
    if found is None:
        return Answer(nothing(case, "runbook for that"), ())
    return Answer(f'The nearest is "{found.title}":\n{found.opening}', (found.urn,))


def runbook_for(case: Case, symptom: str, assets: Collection[str]) -> Document | None:
    """The one whose title has most of the symptom's words, and then the most of the assets."""
    wanted = _stems(symptom)
    fitting = [
        (len(wanted & _stems(each.title)), len(set(assets) & set(each.assets)), -place, each)
        for place, each in enumerate(_documents(case))
        if each.is_runbook
    ]
    best = max(fitting, key=lambda each: each[:3], default=None)
    return best[-1] if best and any(best[:2]) else None


def _is_defining(document: Document, line: str, wanted: set[str]) -> bool:
    opening = " ".join(words_of(line)[: len(wanted) + 3])
    return _is_term(document, wanted) or (wanted <= _stems(opening) and "](urn:" not in line)


def _is_term(document: Document, wanted: set[str]) -> bool:
    return document.urn.startswith("urn:li:glossaryTerm") and wanted <= _stems(document.title)


def _documents(case: Case) -> list[Document]:
    return TypeAdapter(list[Document]).validate_python(case.facts.get("documents", ()))


def _lines_about(document: Document, wanted: set[str]) -> list[str]:
    if _is_term(document, wanted):
        return [single_line(document.text)] if document.text else []
    lines = document.lines
    # A heading says nothing by itself, so it is quoted with the line under it.
    return [
        f"{line.lstrip('# ')}: {following}" if line.startswith("#") else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if wanted and wanted <= _stems(line)
    ]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM] for word in words_of(text) if len(word) > 2} - {"runbo"}
