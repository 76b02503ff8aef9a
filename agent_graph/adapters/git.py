"""Real Git. A commit is made from objects alone, so no checkout, index or HEAD is touched."""

import io
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, NamedTuple

from agent_graph.config.settings import secret_variables
from guards.core.errors import InputError

TIMEOUT_SECONDS: Final = 120
# A hook that runs Warrant has these set, and they would send Git to another repository.
_NOT_INHERITED: Final = (
    "GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_WORK_TREE",
)  # fmt: skip
_SETTINGS: Final = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_FALLBACK_IDENTITY: Final = ("-c", "user.name=Warrant", "-c", "user.email=warrant@localhost")
_CREDENTIALS: Final = re.compile(r"(?<=://)[^/@\s]+@")


class GitError(InputError):
    code = "git"


class TreeEntry(NamedTuple):
    mode: str
    object: str


class Commit(NamedTuple):
    id: str
    date: str
    subject: str = ""


def run_git(
    folder: Path, *arguments: str, given: bytes = b"", variables: Mapping[str, str] | None = None
) -> bytes:
    # Git runs the checkout's hooks and filters. Only a push may need a credential helper's token.
    withheld = {*_NOT_INHERITED, *secret_variables()}
    withheld -= {"GITHUB_TOKEN"} if arguments[0] == "push" else set()
    inherited = {name: value for name, value in os.environ.items() if name not in withheld}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
            input=given,
            env=inherited | _SETTINGS | dict(variables or {}),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise GitError("git is not installed: install it") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not finish in {TIMEOUT_SECONDS} seconds: try again") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = " ".join(" ".join(line for line in lines if not line.startswith("hint:")).split())
        raise GitError(f"git failed: {_CREDENTIALS.sub('', said)[:400]}")
    return done.stdout


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def at(cls, folder: Path) -> "Repository":
        try:
            root = run_git(folder, "rev-parse", "--show-toplevel")
        except GitError as error:
            raise GitError(f"`{folder}` is not a Git checkout ({error}): check the path") from None
        return cls(Path(os.fsdecode(root.rstrip(b"\n"))).resolve())

    def commit_at(self, ref: str) -> str | None:
        return self._answer("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")

    def current_branch(self) -> str | None:
        ref = self._answer("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def remote_url(self, remote: str) -> str | None:
        """As it was configured, before `insteadOf` rewrites it."""
        return self._answer("config", "--get", f"remote.{remote}.url")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self._answer("merge-base", "--is-ancestor", commit, of) is not None

    def commit_saying(self, text: str, ref: str) -> str | None:
        return self._text("rev-list", "-1", "--fixed-strings", f"--grep={text}", ref, "--") or None

    def uncommitted(self) -> list[str]:
        status = self._git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return [os.fsdecode(line[3:]) for line in status.split(b"\0") if line]

    def entries(self, commit: str) -> dict[str, TreeEntry]:
        """Return every file, link and submodule of a commit, by its path."""
        found = {}
        for line in filter(None, self._git("ls-tree", "-r", "-z", commit).split(b"\0")):
            about, _, path = os.fsdecode(line).partition("\t")
            mode, _, name = about.split()
            found[path] = TreeEntry(mode, name)
        return found

    def content(self, entry: TreeEntry) -> bytes:
        return self._git("cat-file", "blob", entry.object)

    def contents(self, entries: Mapping[str, TreeEntry]) -> dict[str, bytes]:
        """Read many files with one process."""
        asked = "".join(f"{entry.object}\n" for entry in entries.values()).encode()
        stream = io.BytesIO(run_git(self.root, "cat-file", "--batch", given=asked))
        found = {}
        for path in entries:
            *_, size = stream.readline().split()
            if not size.isdigit():
                raise GitError(f"Git lacks the content of `{path}`: run `git fetch --refetch`")
            found[path] = stream.read(int(size) + 1)[:-1]
        return found

    def last_commits(self, count: int) -> list[Commit]:
        """Newest first. A merged branch is one commit, and the first commit has no base."""
        which = ("--first-parent", "--min-parents=1", f"--max-count={min(count, 2**30)}")
        log = self._git("log", *which, "--no-show-signature", "--format=%H %cs %s", "HEAD", "--")
        lines = log.decode(errors="replace").split("\n")
        return [Commit(*line.split(" ", 2)) for line in lines if line]

    def merge_base(self, ref: str, head: str = "HEAD") -> str | None:
        return self._answer("merge-base", ref, head)

    def changed_since(self, commit: str) -> list[str]:
        """Return the paths that differ in later commits, in the index or in the working tree."""
        listed = self._git("diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, "HEAD")
        return sorted({*map(os.fsdecode, filter(None, listed.split(b"\0"))), *self.uncommitted()})

    def tree_with(self, parent: str, files: Mapping[str, Path], removed: Iterable[str]) -> str:
        """Files go in byte for byte, whatever `.gitignore` and `.gitattributes` say."""
        lines = [f"0 {'0' * len(parent)}\t{path}" for path in removed]
        for path, source in files.items():
            blob = self._text("hash-object", "-w", "--no-filters", "--", str(source))
            lines.append(f"100644 {blob}\t{path}")
        with TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch) / "index")}
            unsplit = ("-c", "core.splitIndex=false")
            run_git(self.root, *unsplit, "read-tree", parent, variables=index)
            listing = os.fsencode("".join(f"{line}\0" for line in lines))
            update = ("update-index", "-z", "--index-info")
            run_git(self.root, *unsplit, *update, given=listing, variables=index)
            return run_git(self.root, *unsplit, "write-tree", variables=index).decode().strip()

    def tree_of(self, commit: str) -> str:
        return self._text("rev-parse", f"{commit}^{{tree}}")

    def commit(self, tree: str, parent: str, message: str) -> str:
        is_known = self._answer("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        identity = () if is_known else _FALLBACK_IDENTITY
        arguments = (*identity, "commit-tree", tree, "-p", parent)
        return run_git(self.root, *arguments, given=message.encode()).decode().strip()

    def create_branch(self, branch: str, commit: str) -> None:
        """The empty old value makes Git refuse a branch that exists."""
        wait = ("-c", "core.filesRefLockTimeout=5000")
        self._git(*wait, "update-ref", f"refs/heads/{branch}", commit, "")

    def patch(self, commit: str) -> bytes:
        return self._git("diff-tree", "--patch", "--binary", "--no-commit-id", "-r", commit)

    def push(self, remote: str, commit: str, branch: str) -> None:
        alone = ("--no-follow-tags", "--recurse-submodules=no")
        self._git("push", *alone, remote, f"{commit}:refs/heads/{branch}")

    def _git(self, *arguments: str) -> bytes:
        return run_git(self.root, *arguments)

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).strip()

    def _answer(self, *arguments: str) -> str | None:
        """For the commands that say "no" by their exit status."""
        try:
            return self._text(*arguments)
        except GitError:
            return None
