"""Where in a model's file something stands. Rendering moves lines, so the source is searched."""

from difflib import SequenceMatcher

from guards.dbt.project import Model
from guards.sql.mentions import mentions


def line_naming(model: Model, *names: str) -> int | None:
    found = (n for n, line in enumerate(_code_lines(model)) if _names_any(line, names))
    return next((model.first_line + number for number in found), None)


def line_of_edit(old: Model | None, new: Model, *names: str) -> int | None:
    """Return the line in `new` that gains or loses one of the names, or else the first edit."""
    if not new.is_query:
        return None
    before, after = _code_lines(old) if old else [], _code_lines(new)
    edits = [
        (before[start:end], range(first, max(last, first + 1)))
        for kind, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal" and any((*before[start:end], *after[first:last]))
    ]
    lines = [n for _, span in edits for n in span if _names_any("".join(after[n : n + 1]), names)]
    lines += (span[0] for lost, span in edits if _names_any(" ".join(lost), names))
    lines += (n for _, span in edits for n in span if any(after[n : n + 1]))
    lines += (span[0] for _, span in edits)
    if not lines:
        return line_naming(new, *names)
    return new.first_line + min(lines[0], len(after) - 1)


def _code_lines(model: Model) -> list[str]:
    lines = model.template.rstrip().split("\n")
    return [line.partition("--")[0].strip().removesuffix(",") for line in lines]


def _names_any(line: str, names: tuple[str, ...]) -> bool:
    return any(mentions(line, name) for name in names if name)
