"""A pull request, read from Git or from two manifests. Nothing of the user's is written."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, Final, NamedTuple

import orjson
from pydantic import ValidationError

from agent_graph.adapters.git import Repository, TreeEntry
from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.lease_files import find_leases, relative
from guards.core.errors import InputError
from guards.core.manifest import MANIFEST_NAME, Manifest
from guards.dbt.files import PACKAGE_LISTS, PROJECT_FILE, SETTINGS_FILES, folders_of, read_projects
from guards.dbt.manifest import is_manifest, project_of
from guards.dbt.naming import edited_naming_files
from guards.dbt.project import Project, aligned
from guards.dbt.settings import configures_tests
from guards.jobs.check.pull_request import PullRequestFacts
from guards.records.warrants.record import LEASE_SUFFIX

MAX_MANIFEST_BYTES: Final = 512 * 2**20
_USUAL_BASES: Final = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_ENDINGS: Final = (".sql", ".yml", ".yaml", ".csv", ".py", ".md")
Texts = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Checkout:
    facts: PullRequestFacts
    """Its models that only dbt can render have no SQL yet."""
    folder: Path
    before: Texts = field(default_factory=dict)
    after: Texts = field(default_factory=dict)


def from_manifests(folder: Path, workdir: Path, base_path: str, head_path: Path) -> Checkout:
    old, new = _manifest(workdir / base_path), _manifest(workdir / head_path)
    base, head = dict(old.project), dict(aligned(new.project, old.project))
    suspects = _unrendered(head) if old.macros != new.macros else frozenset()
    for id in base.keys() & head.keys() if old.macros == new.macros else ():
        # `dbt parse` compiles nothing, but the same text gives the same SQL on both sides.
        if (base[id].template, base[id].parents) == (head[id].template, head[id].parents):
            base[id] = replace(base[id], sql=base[id].sql or head[id].sql)
            head[id] = replace(head[id], sql=head[id].sql or base[id].sql)
    tops = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    facts = PullRequestFacts(
        compared_with=base_path,
        base=base,
        head=head,
        prefix=relative(next(tops, folder), folder),
        suspects=tuple(sorted(suspects)),
        platform=new.platform,
        leases=tuple(relative(workdir, path) for path in find_leases(folder)),
    )
    return Checkout(facts, folder)


def from_git(folder: Path, workdir: Path, ref: str | None, past: str | None = None) -> Checkout:
    """The head is the working tree, or the commit `past`. The base is where it left `ref`."""
    repository = Repository.at(folder)
    if past and (past.startswith("-") or not repository.commit_at(past)):
        raise InputError(f"Git does not know `{past}`: fetch it", code="git")
    ref, commit = _base_commit(repository, ref, past or "HEAD")
    entries = _files_at(repository, commit)
    later = _files_at(repository, past) if past else {}
    differing = (p for p in sorted({*entries, *later}) if entries.get(p) != later.get(p))
    changed = list(differing) if past else repository.changed_since(commit)
    folder = _project_folder(folder, repository.root, [*entries, *changed], is_past=bool(past))
    prefix = folder.relative_to(repository.root).as_posix()

    def texts(paths: Mapping[str, str]) -> tuple[Texts, Texts]:
        """`paths` gives the repository's name for each of the project's."""
        stored = repository.contents({p: entries[q] for p, q in paths.items() if q in entries})
        edits = {p: q for p, q in paths.items() if q in touched}
        kept = {p: content for p, content in stored.items() if p not in edits}
        if past:
            now = repository.contents({p: later[q] for p, q in edits.items() if q in later})
        else:
            now = {p: (folder / p).read_bytes() for p in edits if (folder / p).is_file()}
        return _decoded(stored), _decoded(kept | now)

    touched = set(changed)
    names = {
        posixpath.relpath(f"/{path}", f"/{prefix}"): path
        for path in (*entries, *changed)
        if path.endswith(_ENDINGS)
    }
    changed = [posixpath.relpath(f"/{path}", f"/{prefix}") for path in changed]
    settings = texts({path: names[path] for path in SETTINGS_FILES if path in names})
    folders = [folders_of(side) for side in settings if PROJECT_FILE in side]
    own = tuple(start for each in folders for starts in each.values() for start in starts)
    before, after = texts(
        {p: q for p, q in names.items() if p.startswith(own) or p in SETTINGS_FILES}
    )
    old, new = texts({p: names[p] for p in changed if p.endswith(".sql") and not p.startswith(own)})
    folders_above = {parent for path in new for parent in PurePosixPath(names[path]).parents}
    lists = (str(each / MANIFEST_NAME) for each in folders_above)
    _, manifests = texts({posixpath.relpath(f"/{path}", f"/{prefix}"): path for path in lists})
    generated = _generated(manifests, new, prefix)
    base, head = map(_with_source_places, read_projects(before, after))
    shared = (*SETTINGS_FILES, *(start for each in folders for start in each["macro"]))
    suspects: frozenset[str] = frozenset()
    if any(path.startswith(shared) and before.get(path) != after.get(path) for path in changed):
        suspects = _unrendered(head)
    # A lease is about today's catalog, and says nothing of an earlier commit.
    leases = () if past else find_leases(folder)
    deleted = (path for path in changed if not (past or (folder / path).exists()))
    covered = (path.removesuffix(LEASE_SUFFIX) for path in deleted)
    facts = PullRequestFacts(
        compared_with=commit[:7] if past else f"{ref} ({commit[:7]})",
        base=base,
        head=aligned(head, base),
        prefix=prefix,
        scripts={p: (old.get(p, ""), text) for p, text in new.items() if p not in generated},
        suspects=tuple(sorted(suspects)),
        configures_tests=PROJECT_FILE in changed and configures_tests(after.get(PROJECT_FILE, "")),
        leases=tuple(relative(workdir, path) for path in leases),
        unleased=tuple(path for path in covered if (folder / path).is_file()),
        renaming=tuple(edited_naming_files(before, after) if base else ()),
        has_packages=any(path in after for path in PACKAGE_LISTS),
        is_past=bool(past),
    )
    return Checkout(facts, folder, before, after)


def _generated(manifests: Texts, scripts: Texts, prefix: str) -> set[str]:
    """Return the scripts that are as Warrant wrote them. An edited or added one is the user's."""
    hashes = {}
    for path, text in manifests.items():
        with suppress(ValidationError):
            for file in Manifest.model_validate_json(text).files:
                place = posixpath.join(f"/{prefix}", posixpath.dirname(path), file.path)
                hashes[posixpath.relpath(place, f"/{prefix}")] = file.sha256
    return {p for p, text in scripts.items() if hashes.get(p) == sha256(text.encode()).hexdigest()}


def _with_source_places(project: Project) -> Project:
    """A source that is pointed elsewhere has other rows. In a manifest, a target may do that."""
    return {
        id: replace(model, template=model.stored_as.lower()) if model.kind == "source" else model
        for id, model in project.items()
    }


def _files_at(repository: Repository, commit: str) -> dict[str, TreeEntry]:
    return {path: e for path, e in repository.entries(commit).items() if e.mode.startswith("100")}


def _base_commit(repository: Repository, ref: str | None, head: str) -> tuple[str, str]:
    ref = ref or next(filter(repository.commit_at, _USUAL_BASES), None)
    if ref is None:
        raise InputError("there is no main branch to compare with: name the base with --base")
    if ref.startswith("-") or not repository.commit_at(ref):
        raise InputError(f"Git does not know `{ref}`: fetch it, or correct --base", code="git")
    if not (commit := repository.merge_base(ref, head)):
        remedy = "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
        raise InputError(f"`{ref}` and HEAD share no history here: {remedy}", code="git")
    return ref, commit


def _project_folder(folder: Path, root: Path, paths: list[str], *, is_past: bool) -> Path:
    """Passing for want of a project would be a false pass, so one is looked for."""
    projects = {(root / path).parent for path in paths if posixpath.basename(path) == PROJECT_FILE}
    if (folder / PROJECT_FILE).exists() and folder not in projects and not is_past:
        raise InputError(f"Git ignores the project in `{folder}`: commit it, or compare manifests")
    above = [each for each in (folder, *folder.parents) if each in projects]
    found = above[:1] or sorted(p for p in projects if "dbt_packages" not in p.parts)
    if len(found) > 1:
        raise InputError(f"`{root}` holds several dbt projects: name one with --project-dir")
    return found[0] if found else folder


def _decoded(contents: Mapping[str, bytes]) -> Texts:
    return {
        path: content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        for path, content in contents.items()
    }


def _unrendered(project: Project) -> frozenset[str]:
    return frozenset(id for id, model in project.items() if model.is_query and model.sql is None)


class _Manifest(NamedTuple):
    project: Project
    platform: str
    macros: Texts


def _manifest(path: Path) -> _Manifest:
    try:
        content: Any = orjson.loads(read_text(path, MAX_MANIFEST_BYTES))
        if is_manifest(content):
            platform = content["metadata"].get("adapter_type") or ""
            # dbt's own macros differ between its versions, which is no part of a pull request.
            macros = {
                id: macro["macro_sql"]
                for id, macro in content.get("macros", {}).items()
                if macro["package_name"] not in ("dbt", f"dbt_{platform}")
            }
            return _Manifest(project_of(content), platform, macros)
    except (orjson.JSONDecodeError, LookupError, TypeError, AttributeError):
        pass
    raise InputError(f"`{path}` is not a dbt manifest: give the one that `dbt compile` writes")
