"""The blast radius for a terminal: the few assets to edit first, then the many behind them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Final

from rich.console import Group, RenderableType
from rich.text import Text

from agent_graph.views.phrases import ACTIONS, Namer, describe_urn
from agent_graph.views.text import Section, grid, indented, more, one_line, shortened
from guards.core.case import AssetImpact, Basis, each_once
from guards.core.words import listed

_BASES: Final[Mapping[Basis, str]] = {
    "sql": "by their SQL",
    "lineage": "by recorded column lineage",
    "inputs": "because their inputs are clear",
}
_OWNER_ROWS: Final = 8


def impact_sections(
    impact: Sequence[AssetImpact],
    most: int | None,
    name: Namer = describe_urn,
    following: Collection[str] = (),
) -> Iterator[Section]:
    """Each count is of the entries under it, where a pair of siblings is one."""
    holders = Counter(entry.name for entry in impact)
    names = {urn: name(urn) for entry in impact for urn in entry.path}
    names |= {e.urn: e.name if holders[e.name] == 1 else name(e.urn) for e in impact}
    consumers = [_named(entry, names, full=most is None) for entry in each_once(impact)]
    if any(entry.action for entry in impact):
        yield from _by_action(consumers, names, most)
    else:
        yield from _by_exposure(consumers, names, most, set(following))
    if twins := [[one_line(names[entry.urn])] for entry in impact if entry.via == "sibling"]:
        yield f"The same table on other platforms ({len(twins):,})", shortened(twins, most)


def _named(entry: AssetImpact, names: Mapping[str, str], *, full: bool) -> AssetImpact:
    also = [names[urn] for urn in entry.siblings if full and urn in names]
    return replace(entry, name=" = ".join([names[entry.urn], *also]))


def _by_exposure(
    consumers: Sequence[AssetImpact],
    names: Mapping[str, str],
    most: int | None,
    following: set[str],
) -> Iterator[Section]:
    groups: defaultdict[str, list[AssetImpact]] = defaultdict(list)
    for entry in consumers:
        is_direct = (entry.exposure, entry.via) == ("exposed", "direct")
        group = "direct" if is_direct else entry.exposure
        groups["following" if entry.urn in following else group].append(entry)
    if entries := groups["direct"]:
        title = f"Edit first: these read it directly ({len(entries):,})"
        yield title, _in_full(entries, names, most)
    if entries := groups["exposed"]:
        body = _by_owner(entries) if most else _in_full(entries, names, most)
        yield f"Exposed behind them ({len(entries):,})", body
    if entries := groups["following"]:
        yield f"Follow the rename, with no edit ({len(entries):,})", _in_full(entries, names, most)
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
            body = indented(one_line(listed([e.name for e in entries], 8)))
        else:
            body = _by_reason(entries, most)
        yield f"{title} ({len(entries):,})", body


def _in_full(
    entries: Sequence[AssetImpact], names: Mapping[str, str], most: int | None
) -> RenderableType:
    lines: list[RenderableType] = []
    for entry in entries[: most and most // 2]:
        title, steps = one_line(entry.name, "cyan"), [names[urn] for urn in entry.path]
        lines += [
            indented(Text.assemble(title, "  ", one_line(entry.reason))),
            *(indented(one_line(f"reached by: {each}", "dim"), 4) for each in entry.changes),
            indented(one_line(f"owners: {_owners(entry.owners, most)}", "dim"), 4),
            indented(one_line(f"path: {' → '.join(steps)}", "dim"), 4),
        ]
    return Group(*lines, *more(len(entries), most and most // 2))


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


def _owners(owners: Sequence[str], most: int | None) -> str:
    return listed(owners, 2 if most else len(owners)) or "no owner"


def _row(first: str, second: str) -> list[Text]:
    return [one_line(first), one_line(second, "dim")]
