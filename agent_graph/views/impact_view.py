"""The blast radius for a terminal: the few assets to edit first, then the many behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final

from rich.console import Group, RenderableType
from rich.text import Text

from agent_graph.views.phrases import ACTIONS, describe_urn
from agent_graph.views.text import Section, grid, indented, more, one_line, shortened
from guards.core.case import AssetImpact, Basis
from guards.core.words import listed

_BASES: Final[Mapping[Basis, str]] = {
    "sql": "by their SQL",
    "lineage": "by recorded column lineage",
    "inputs": "because their inputs are clear",
}
_OWNER_ROWS: Final = 8


def impact_sections(impact: Sequence[AssetImpact], most: int | None) -> Iterator[Section]:
    names = {entry.urn: entry.name for entry in impact}
    if any(entry.action for entry in impact):
        yield from _by_action(impact, names, most)
        return
    groups: defaultdict[str, list[AssetImpact]] = defaultdict(list)
    for entry in impact:
        kind = entry.via if entry.via in ("direct", "sibling") else entry.exposure
        groups[kind if entry.exposure == "exposed" else entry.exposure].append(entry)
    if entries := groups["direct"]:
        edits = len(_without_siblings(entries))
        twins = f", or {len(entries):,} with siblings" if edits < len(entries) else ""
        title = f"Edit first: these read it directly ({edits:,}{twins})"
        yield title, _in_full(entries, names, most)
    if entries := groups["exposed"]:
        body = _by_owner(entries) if most else _in_full(entries, names, most)
        yield f"Exposed behind them ({len(entries):,})", body
    if entries := groups["sibling"]:
        title = f"The same table on other platforms ({len(entries):,})"
        yield title, shortened([[one_line(entry.name)] for entry in entries], most)
    if entries := groups["unknown"]:
        body = _by_reason(entries, most) if most else _in_full(entries, names, most)
        yield f"Could not be established ({len(entries):,})", body
    if entries := groups["clear"]:
        body = _by_basis(entries) if most else grid(_row(e.name, e.reason) for e in entries)
        yield f"Clear ({len(entries):,})", body


def _by_action(
    impact: Sequence[AssetImpact], names: Mapping[str, str], most: int | None
) -> Iterator[Section]:
    for action, title in ACTIONS.items():
        if not (entries := [entry for entry in impact if entry.action == action]):
            continue
        if most is None:
            body = _in_full(entries, names, most)
        elif action == "quarantine":
            body = _by_owner(entries)
        elif action == "continue":
            body = indented(one_line(listed([e.name for e in _without_siblings(entries)], 8)))
        else:
            body = _by_reason(entries, most)
        yield f"{title} ({len(entries):,})", body


def _in_full(
    entries: Sequence[AssetImpact], names: Mapping[str, str], most: int | None
) -> RenderableType:
    tables = _without_siblings(entries)
    lines: list[RenderableType] = []
    for entry in tables[: most and most // 2]:
        also = [names[urn] for urn in entry.siblings if urn in names]
        title = one_line(" = ".join([entry.name, *also]), "cyan")
        steps = [names.get(urn) or describe_urn(urn) for urn in entry.path]
        lines += [
            indented(Text.assemble(title, "  ", one_line(entry.reason))),
            *(indented(one_line(f"reached by: {each}", "dim"), 4) for each in entry.changes),
            indented(one_line(f"owners: {_owners(entry.owners, most)}", "dim"), 4),
            indented(one_line(f"path: {' → '.join(steps)}", "dim"), 4),
        ]
    return Group(*lines, *more(len(tables), most and most // 2))


def _by_owner(entries: Sequence[AssetImpact]) -> RenderableType:
    owned: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for entry in entries:
        owned[entry.owners].append(entry.name)
    rows = [_row(listed(names, 4), _owners(owners, 1)) for owners, names in owned.items()]
    hidden = sum(map(len, list(owned.values())[_OWNER_ROWS:]))
    return Group(grid(rows[:_OWNER_ROWS]), *more(hidden, 0))


def _by_reason(entries: Sequence[AssetImpact], most: int) -> RenderableType:
    reasons: defaultdict[str, list[str]] = defaultdict(list)
    for entry in entries:
        reasons[entry.reason].append(entry.name)
    return shortened([_row(listed(names), reason) for reason, names in reasons.items()], most // 2)


def _by_basis(entries: Sequence[AssetImpact]) -> RenderableType:
    counts = Counter(entry.basis for entry in entries)
    parts = [f"{counts[basis]:,} {words}" for basis, words in _BASES.items() if counts[basis]]
    return indented(Text(", ".join(parts)))


def _without_siblings(entries: Iterable[AssetImpact]) -> list[AssetImpact]:
    seen: set[str] = set()
    kept = []
    for entry in entries:
        if entry.urn not in seen:
            kept.append(entry)
            seen.update(entry.siblings)
    return kept


def _owners(owners: Sequence[str], most: int | None) -> str:
    return listed(owners, 2 if most else len(owners)) or "no owner"


def _row(first: str, second: str) -> list[Text]:
    return [one_line(first), one_line(second, "dim")]
