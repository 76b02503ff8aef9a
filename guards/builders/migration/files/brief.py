"""Who must do what: every exposed or unknown asset, under each of its owners."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from guards.builders.migration.consumers import Consumer, following_views
from guards.builders.migration.draft import PackageDraft
from guards.core.case import AssetImpact
from guards.core.markdown import as_code, as_link, in_markdown
from guards.core.snapshot import Asset
from guards.core.words import counted, listed
from guards.jobs.change.queries import OF_A_VIEW

_NO_OWNER: Final = "No owner in the catalog"
_EDIT, _CHECK, _BEHIND = "Edit", "Check", "Stands behind an edit"
_NO_EDIT: Final = "Needs no edit"


def brief(draft: PackageDraft) -> str:
    migration, impact = draft.migration, draft.migration.change.impact
    edits: defaultdict[str, list[Consumer]] = defaultdict(list)
    for consumer in draft.consumers:
        edits[consumer.table.urn if consumer.table else ""].append(consumer)
    views = () if migration.obstacle else following_views(migration)
    following = {each.view.urn for each in views if each.view}
    by_owner: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in (e for kind in ("exposed", "unknown", "clear") for e in impact.consumers(kind)):
        consumers = edits.get(migration.tables.of(entry.urn).urn, [])
        if entry.exposure != "clear" or consumers:
            heading, task = _task(draft, entry, consumers)
            if entry.urn in following:
                heading, task = _NO_EDIT, "the scripts take this view along."
            elif heading == _BEHIND and migration.change.views_follow:
                heading, task = _NO_EDIT, "it reads a view that keeps its columns."
            for owner in entry.owners or (_NO_OWNER,):
                by_owner[owner][heading].append(f"- {_named(draft, entry.urn)}: {task}")
    lines = [f"# Who is affected: {headline(draft)}", "", *_opening(draft)]
    lines += _owner_sections(by_owner)
    sections = {
        "In the dbt project, but not in the catalog": [
            f"- {as_code(each.title)}: {_edit(each)}" for each in edits.get("", ())
        ],
        "Saved and observed queries": list(_queries(draft, has_views=bool(following))),
        "What could not be established": [
            f"- {as_code(gap.subject)}: {in_markdown(gap.message)}"
            for gap in migration.snapshot.gaps
        ],
    }
    for title, items in sections.items():
        if items:
            lines += ["", f"## {title}", "", *items]
    return "\n".join(lines) + "\n"


def headline(draft: PackageDraft) -> str:
    migration = draft.migration
    table = as_code(".".join(migration.relation_parts))
    subject = table if migration.change.is_of_table else as_code(migration.old)
    words = [migration.operation, subject]
    if migration.change.to:
        words += ["as" if migration.operation == "add" else "to", as_code(migration.change.to)]
    if not migration.change.is_of_table:
        words += ["in", table]
    return " ".join(words)


def _owner_sections(by_owner: Mapping[str, Mapping[str, list[str]]]) -> Iterator[str]:
    """Those with an edit to make come first, and owners with the same list share a section."""
    sharing: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for owner in sorted(by_owner, key=lambda o: (o == _NO_OWNER, _EDIT not in by_owner[o], o)):
        tasks = by_owner[owner]
        headings = (heading for heading in (_EDIT, _CHECK, _BEHIND, _NO_EDIT) if heading in tasks)
        body = tuple(line for h in headings for line in ("", f"### {h}", "", *tasks[h]))
        sharing[body].append(in_markdown(owner))
    for body, owners in sharing.items():
        yield from ("", f"## {', '.join(owners)}", *body)


def _opening(draft: PackageDraft) -> Iterator[str]:
    migration, impact = draft.migration, draft.migration.change.impact
    exposed, unknown = (len(impact.consumers(kind)) for kind in ("exposed", "unknown"))
    owners = [in_markdown(o.name) for o in migration.snapshot.owners(migration.change.table.urn)]
    perhaps = f", and may reach {unknown:,} more" if unknown else ""
    front_page = "../README.md" if draft.folder else "README.md"
    yield (
        f"{_named(draft, migration.urn)} is owned by {listed(owners, 10) or 'no one known'}"
        f". Downstream, the {_subject(draft)} reaches {counted(exposed, 'asset')}{perhaps}. "
        "An asset with several owners is listed under each. "
        f"The stages are in [README.md]({front_page})."
    )


def _task(
    draft: PackageDraft, entry: AssetImpact, consumers: Sequence[Consumer]
) -> tuple[str, str]:
    migration, reason = draft.migration, in_markdown(entry.reason)
    if consumers:
        return _EDIT, " ".join(map(_edit, consumers))
    if entry.exposure == "unknown":
        return _CHECK, f"find out whether it uses the {_subject(draft)}, since {reason}."
    if not migration.is_staged:
        return _EDIT if entry.via == "direct" else _CHECK, f"it {reason}."
    if entry.via == "direct":
        action = f"read {as_code(migration.new)}" if migration.new else "stop reading it"
        if migration.keeps_name:
            return _CHECK, f"it {reason}, and will get it as {as_code(migration.change.to)}."
        return _EDIT, f"it {reason}, and Warrant has no SQL to edit. Have it {action}."
    assets = migration.snapshot.assets
    nearer = next((urn for urn in reversed(entry.path[:-1]) if urn in assets), migration.urn)
    through = f"through {in_markdown(assets[nearer].title)}"
    if migration.operation == "drop":
        return _CHECK, f"it gets the column's data {through}, and will lose it."
    return _BEHIND, f"it gets the column {through}, and needs no edit if that keeps its output."


def _edit(consumer: Consumer) -> str:
    if not consumer.rewrite:
        return f"**edit it by hand**: {in_markdown(consumer.obstacle)}."
    text = f"use [{in_markdown(consumer.path)}]({consumer.path})."
    if emptied := [as_code(name) for name in consumer.rewrite.emptied]:
        text += f" It keeps {listed(emptied, 10)}, holding NULL, until its own readers let go."
    if consumer.rewrite.is_wrapped:
        text += " It reads the table through a subquery, since editing names alone was not safe."
    if consumer.rewrite.lists_columns:
        text += " It lists the table's columns in the catalog's order: check it in the warehouse."
    return text


def _queries(draft: PackageDraft, *, has_views: bool) -> Iterator[str]:
    """A view that is listed under its owner is not listed again as its own definition."""
    migration = draft.migration
    for query in sorted({query for member in migration.members for query in member.queries}):
        if has_views and query.urn.startswith(OF_A_VIEW):
            continue
        if migration.old.lower() in query.sql.lower():
            name = as_code(query.name or query.urn)
            yield f"- {name} names the {_subject(draft)}, and is not rewritten."


def _subject(draft: PackageDraft) -> str:
    return "table" if draft.migration.change.is_of_table else "column"


def _named(draft: PackageDraft, urn: str) -> str:
    migration = draft.migration
    members: list[Asset] = [migration.snapshot.assets[u] for u in migration.tables.members(urn)]
    return " / ".join(as_link(member.title, member.url) for member in members)
