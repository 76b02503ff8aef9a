"""A job's files on a new branch, with a pull request or all that is needed to open one.

Every step first looks for its own result, so running it again after a crash ends the same way.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Final

from pydantic import SecretStr

from agent_graph.adapters.delivery_checks import destination_in, outdated_files, require_clean
from agent_graph.adapters.delivery_text import Description
from agent_graph.adapters.git import GitError, Repository
from agent_graph.adapters.github import (
    DraftPullRequest,
    find_pull_request,
    open_pull_request,
    repository_of,
)
from agent_graph.adapters.output import changed_files
from agent_graph.config.settings import Settings
from agent_graph.runtime.request import Delivery
from guards.core.canonical import digest
from guards.core.errors import InputError, WarrantError
from guards.core.manifest import Artifact
from guards.core.words import listed

REMOTE: Final = "origin"
Receipt = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Parcel:
    folder: Path
    """Where the artifacts were published."""
    artifacts: Sequence[Artifact]
    description: Description


def require_deliverable(
    folder: Path,
    artifacts: Sequence[Artifact],
    delivery: Delivery,
    workdir: Path,
    settings: Settings,
) -> None:
    """Raise now what `deliver_parcel` would of the repository and the options."""
    repository, _ = _checkout(folder, artifacts, delivery, workdir, settings)
    if delivery.path:
        destination_in(repository, delivery.path)
    if delivery.pull_request != "bundle":
        repository_of(repository.remote_url(REMOTE), settings.github_api_url)
    if delivery.pull_request == "open":
        _token(settings)


def deliver_parcel(
    parcel: Parcel, delivery: Delivery, workdir: Path, settings: Settings
) -> Receipt:
    repository, head = _checkout(parcel.folder, parcel.artifacts, delivery, workdir, settings)
    destination = destination_in(repository, delivery.path or _default_path(repository, parcel))
    if changed := changed_files(parcel.folder, parcel.artifacts):
        raise InputError(f"{listed(changed)} changed after the proof: run again")
    content = digest([str(destination), [(each.path, each.sha256) for each in parcel.artifacts]])
    branch = f"warrant/{parcel.description.slug}-{content[:8]}"
    pull = None
    if delivery.pull_request != "bundle":
        pull = _pull_request(repository, parcel.description, branch, settings)
    token = _token(settings) if delivery.pull_request == "open" else None

    commit = _commit(repository, head, branch, content, destination, parcel)
    if commit is None:
        return {"commit": head, "path": str(destination)}
    bundle = settings.home / "deliveries" / commit[:12]
    _write_bundle(bundle, parcel.description, repository.patch(commit), pull)
    receipt = {"branch": branch, "commit": commit, "path": str(destination), "bundle": str(bundle)}
    if pull is None:
        return receipt
    if token is None:
        push = {"remote": REMOTE, "commit": commit, "branch": branch}
        return receipt | {"dry_run": {"push": push, "request": pull.as_request()}}
    try:
        return receipt | _open(repository, commit, pull, token)
    except WarrantError as error:
        message = f"the files are on the local branch `{branch}`, but {error}"
        raise type(error)(message, code=error.code) from None


def _checkout(
    folder: Path,
    artifacts: Sequence[Artifact],
    delivery: Delivery,
    workdir: Path,
    settings: Settings,
) -> tuple[Repository, str]:
    """Return a clean repository and its current commit."""
    repository = Repository.at(workdir / Path(delivery.git_repo).expanduser())
    head = repository.commit_at("HEAD")
    if head is None:
        raise InputError(f"`{repository.root}` has no commit to branch from: make one")
    require_clean(repository, [folder, *(folder / each.path for each in artifacts), settings.home])
    return repository, head


def _default_path(repository: Repository, parcel: Parcel) -> str:
    """Never the --out folder itself, whose untracked files would block a checkout of the branch."""
    path = f"warrant/{parcel.description.slug}"
    return f"{path}/files" if repository.root / path == parcel.folder.resolve() else path


def _pull_request(
    repository: Repository, description: Description, branch: str, settings: Settings
) -> DraftPullRequest:
    owner, name = repository_of(repository.remote_url(REMOTE), settings.github_api_url)
    base = repository.current_branch()
    if base is None or base == branch:
        raise InputError("a pull request needs a branch to merge into: check that branch out")
    api_url = settings.github_api_url
    return DraftPullRequest(api_url, owner, name, description.title, description.body, branch, base)


def _token(settings: Settings) -> SecretStr:
    if not settings.github_token:
        raise InputError("opening a pull request needs GITHUB_TOKEN: set it, or use `dry-run`")
    return settings.github_token


def _commit(
    repository: Repository,
    head: str,
    branch: str,
    content: str,
    destination: PurePosixPath,
    parcel: Parcel,
) -> str | None:
    """Return None when the current branch has these very files already."""
    ref, trailer = f"refs/heads/{branch}", f"Warrant-Package: {content}"
    if not repository.commit_at(ref):
        outdated = outdated_files(repository, head, destination, parcel.artifacts)
        files = {str(destination / a.path): parcel.folder / a.path for a in parcel.artifacts}
        tree = repository.tree_with(head, files, outdated)
        if tree == repository.tree_of(head):
            return None
        commit = repository.commit(tree, head, f"{parcel.description.title}\n\n{trailer}\n")
        try:
            repository.create_branch(branch, commit)
        except GitError:
            if not repository.commit_at(ref):  # If it is there, a racing run made it.
                raise
    found = repository.commit_saying(trailer, ref)
    if found is None:
        raise InputError(f"the branch `{branch}` exists, without these files: rename or delete it")
    return found


def _write_bundle(
    folder: Path, description: Description, patch: bytes, pull: DraftPullRequest | None
) -> None:
    files = {
        "title.txt": f"{description.title}\n".encode(),
        "body.md": description.body.encode(),
        "change.patch": patch,
    }
    if pull:
        files["request.json"] = f"{json.dumps(pull.as_request(), indent=2)}\n".encode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write to `{folder}` ({error.strerror}): free space") from None


def _open(repository: Repository, commit: str, pull: DraftPullRequest, token: SecretStr) -> Receipt:
    found = find_pull_request(pull, token)
    if found is None:
        if not repository.is_ancestor(f"{commit}^", f"refs/remotes/{REMOTE}/{pull.base}"):
            raise InputError(
                f"pushing it would publish commits of `{pull.base}` that `{REMOTE}` is not known "
                "to have: push or fetch that branch, then run again"
            )
        repository.push(REMOTE, commit, pull.head)
        found = open_pull_request(pull, token)
    return {"pull_request": found["url"], "pull_request_state": found["state"]}
