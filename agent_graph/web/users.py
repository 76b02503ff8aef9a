"""Who may sign in. A token is shown once; only its hash is kept."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError

from agent_graph.adapters.atomic import write_whole
from agent_graph.adapters.inputs import read_text
from guards.core.canonical import sha256
from guards.core.errors import InputError

USERS_FORMAT: Final = 1
# ASCII, so that no two names look alike in an approval.
_NAME: Final = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}")


class User(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    approver: bool
    token_sha256: str

    def holds(self, token: str) -> bool:
        return secrets.compare_digest(self.token_sha256, _hashed(token))


class _Versioned(BaseModel):
    format: int = USERS_FORMAT


class _File(_Versioned):
    users: list[User]


def new_user(name: str, *, approver: bool) -> tuple[User, str]:
    """Return the user and their token."""
    token = secrets.token_urlsafe(32)
    return User(name=name, approver=approver, token_sha256=_hashed(token)), token


def _hashed(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return sha256(token.encode(errors="replace"))


class Users:
    """The file is read for every request, so that a removal takes effect at once."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._path = home / "users.json"

    def listed(self) -> list[User]:
        if not self._path.exists():
            return []
        text = read_text(self._path)
        try:
            if _Versioned.model_validate_json(text).format > USERS_FORMAT:
                raise InputError(f"`{self._path}` was written by a newer Warrant: upgrade this one")
            return _File.model_validate_json(text).users
        except ValidationError:
            raise InputError(
                f"`{self._path}` is not a list of users: restore it, or delete it to start again"
            ) from None

    def add(self, name: str, *, approver: bool) -> str:
        """Return the new user's token."""
        if not _NAME.fullmatch(name):
            raise InputError(
                "a user's name is up to 100 letters, digits and `._@+-`: choose another"
            )
        user, token = new_user(name, approver=approver)
        with self._editing() as users:
            # The policy compares names without case.
            if any(each.name.lower() == name.lower() for each in users):
                raise InputError(f"there is a user `{name}`: remove them first for a new token")
            users.append(user)
        return token

    def remove(self, name: str) -> None:
        with self._editing() as users:
            kept = [each for each in users if each.name.lower() != name.lower()]
            if len(kept) == len(users):
                raise InputError(f"there is no user `{name}`: see `warrant users list`")
            users[:] = kept

    @contextmanager
    def _editing(self) -> Iterator[list[User]]:
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._home / "locks" / "users.lock"):
                users = self.listed()
                yield users
                text = _File(users=users).model_dump_json(indent=2)
                write_whole(self._path, text + "\n", 0o600)
        except OSError as error:
            raise InputError(
                f"cannot write `{self._path}` ({error.strerror}): check WARRANT_HOME"
            ) from None
