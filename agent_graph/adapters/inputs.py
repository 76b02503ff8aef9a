"""Reading the files that users write, with errors that name the file and the place."""

import io
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, TextIO, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from guards.core.errors import InputError

ModelT = TypeVar("ModelT", bound=BaseModel)

MAX_TEXT_BYTES: Final = 5 * 2**20
MAX_PIPED_BYTES: Final = 64 * 2**20
MAX_LINE_CHARACTERS: Final = 100_000
MAX_KEY_PARTS: Final = 100
_LONG_KEY: Final = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)
_A_DAY: Final = "give a day alone, such as 2030-03-31"
_PLAINER: Final = {
    "extra_forbidden": "there is no such setting; check its spelling, and that it is given once",
    "tuple_type": "give a list, in square brackets",
    "date_from_datetime_inexact": _A_DAY,
    "date_from_datetime_parsing": _A_DAY,
}


class TooLargeError(InputError):
    pass


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A pipe or a device may have no end, so it is read only up to the limit."""
    try:
        with open(path, "rb", opener=_without_waiting) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode):
                content = file.read() if status.st_size <= limit else None
            else:
                limit = min(limit, MAX_PIPED_BYTES)
                content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read `{path}` ({error.strerror}): check the path") from None
    if content is None or len(content) > limit:
        raise TooLargeError(f"`{path}` is over the limit of {limit // 2**20:,} MiB: split it")
    if not content and stat.S_ISFIFO(status.st_mode):
        raise InputError(f"`{path}` is a pipe that gave nothing: give a file")
    return content


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would wait for a writer, which may never come."""
    if os.name != "posix":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"`{path}` is not UTF-8 text: save it as UTF-8") from None


def read_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"a line is over {MAX_LINE_CHARACTERS:,} characters: give one goal")
        yield line.removeprefix("\ufeff")


def parse_toml(text: str, source: object) -> dict[str, Any]:
    if _LONG_KEY.search(text):  # tomllib's time and memory grow with the square of a key's parts.
        raise InputError(f"`{source}` has a key of over {MAX_KEY_PARTS} parts: shorten it")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"`{source}` is nested too deeply: flatten it") from None
    except ValueError as error:
        raise InputError(f"`{source}` is not valid TOML: {error}") from None


def respelt(value: Any, kind: Any) -> Any:
    """Return the value with its keys and fixed words in the letter case that the type has."""
    origin, parts = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin is Annotated or (origin in (Union, UnionType) and len(parts) == 1):
        return respelt(value, parts[0])
    if origin is Literal and isinstance(value, str):
        return next((each for each in parts if str(each).lower() == value.strip().lower()), value)
    if origin in (tuple, list) and isinstance(value, list):
        return [respelt(item, parts[0]) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: respelt(item, parts[1]) for key, item in value.items()}
    if (
        isinstance(value, dict)
        and not origin
        and isinstance(kind, type)
        and issubclass(kind, BaseModel)
    ):
        fields = {
            field.alias or name: field.annotation for name, field in kind.model_fields.items()
        }
        spelt = {}
        for key, item in value.items():
            name = str(key).lower()
            # A key that is given in two spellings keeps one of them, which is then refused.
            name = name if name in fields and name not in value and name not in spelt else key
            spelt[name] = respelt(item, fields.get(name))
        return spelt
    return value


def validated(model: type[ModelT], value: object, source: object) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        problem = _PLAINER.get(first["type"], problem)
        where = f"`{source}`, `{place}`" if place else f"`{source}`"
        raise InputError(f"in {where}: {problem[0].lower()}{problem[1:]}") from None
