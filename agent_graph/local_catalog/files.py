"""Find and read metadata files. They are only ever read."""

import codecs
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import orjson
from datahub.metadata.schema_classes import ASPECT_NAME_MAP

from agent_graph.local_catalog.dbt_manifest import manifest_proposals
from agent_graph.local_catalog.proposals import AspectProposal, parse_record
from guards.core.errors import InputError
from guards.dbt.manifest import is_manifest
from guards.jobs.incident.dbt_results import DbtRun, latest_runs

MAX_FILE_BYTES = 256 * 2**20
MAX_FOLDER_BYTES = 2**30
MAX_FILES = 10_000

_ASPECTS = {name.lower(): name for name in ASPECT_NAME_MAP}
DEMO_FILE = Path(__file__).with_name("demo.json")
_REMEDY = "give a file that `datahub ingest` wrote with a `file` sink"


class MetadataFile(NamedTuple):
    """A path with what the file system says of it, so that equality means "unchanged"."""

    path: Path
    size: int
    stamp: tuple[int, ...]


def locate(source: str) -> Path | None:
    """Return the absolute path that a source names, or None for `local`."""
    if not source:
        raise InputError("the catalog's name is empty: give `demo`, `local`, a file or a folder")
    if source in ("demo", "local"):
        return DEMO_FILE if source == "demo" else None
    return Path(source).absolute()


def list_files(path: Path) -> list[MetadataFile]:
    """Return the file, or a data pack's files in its order, or a folder's in name order."""
    try:
        if not path.is_dir():
            return [_stamped(path)]
        if dbt_folder(path):
            # The files beside it are dbt's other artifacts.
            return [_stamped(path / "manifest.json")]
        index = path / "index.json"
        paths = (
            _pack_files(index) if index.exists() else sorted(path.glob("[!.]*.[jJ][sS][oO][nN]"))
        )
        if not paths:
            raise InputError(f"no metadata files in `{path}`: give a folder with .json files")
        files = [_describe(each) for each in paths[: MAX_FILES + 1]]
        if len(files) > MAX_FILES or sum(file.size for file in files) > MAX_FOLDER_BYTES:
            raise InputError(
                f"`{path}` is over the limit of {MAX_FILES:,} files or "
                f"{MAX_FOLDER_BYTES // 2**30} GiB: give a part of it, or use a DataHub"
            )
        return files
    except OSError as error:
        raise _unreadable(error.filename or path, error) from None


def read_file(file: MetadataFile) -> Iterator[AspectProposal]:
    """Yield the file's proposals. A list's records are parsed one at a time, to spare memory."""
    content = _decode(file, _records_in)
    if is_manifest(content):
        yield from _dbt_proposals(file.path, content)
        return
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        origin = f"`{file.path}`, record {number}"
        try:
            parsed = orjson.loads(memoryview(record)) if type(record) is msgspec.Raw else record
            proposals = parse_record(parsed)
            yield from (_spelt(each)._replace(origin=origin) for each in proposals)
        except orjson.JSONDecodeError as error:
            raise bad_record(origin, InputError(f"it is not UTF-8 JSON ({error.msg})")) from None
        except InputError as error:
            raise bad_record(origin, error) from None


def _records_in(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):  # It is no list, or orjson says what is wrong.
        return orjson.loads(content)


def dbt_folder(path: Path) -> Path | None:
    """Return the folder of dbt's artifacts, if the path is one or is its manifest.json."""
    manifest = path / "manifest.json" if path.is_dir() else path
    is_named = manifest.name == "manifest.json" and manifest.exists()
    return manifest.parent if is_named and _platform_of(_stamped(manifest)) is not None else None


def _stamped(path: Path) -> MetadataFile:
    """A dbt manifest is read with two files beside it, so it changes when they do."""
    file = _describe(path)
    beside = (path.with_name(name) for name in ("catalog.json", "run_results.json"))
    statuses = [each.stat() for each in beside if each.is_file()]
    stamps = (number for status in statuses for number in (status.st_ino, status.st_ctime_ns))
    return file._replace(stamp=(*file.stamp, *stamps))


def manifest_platform(sources: Sequence[str]) -> str | None:
    """Return the warehouse's kind if the sources are dbt manifests and nothing else."""
    paths = [locate(source) for source in sources]
    platforms = [_platform_of(list_files(path)[0]) if path else None for path in paths]
    return platforms[0] if platforms and None not in platforms else None


@lru_cache(maxsize=32)
def _platform_of(file: MetadataFile) -> str | None:
    """None unless it is a manifest."""
    content = _decode(file)
    return str(content["metadata"].get("adapter_type") or "") if is_manifest(content) else None


def _spelt(proposal: AspectProposal) -> AspectProposal:
    """In another letter case an aspect would be kept as an unknown one, and its lineage lost."""
    known = _ASPECTS.get(proposal.aspect.lower(), proposal.aspect)
    if known != proposal.aspect:
        raise InputError(f"DataHub spells `{proposal.aspect}` as `{known}`")
    return proposal


def _dbt_proposals(path: Path, manifest: Any) -> Sequence[AspectProposal]:
    beside = path.with_name("catalog.json")
    described = _decode(_describe(beside)) if beside.is_file() else {}
    runs = _dbt_runs(path.with_name("run_results.json"))
    try:
        return tuple(manifest_proposals(manifest, described, runs))
    except (LookupError, TypeError, AttributeError, InputError):
        raise InputError(
            f"`{path}` or its catalog.json is not as dbt writes it: run `dbt docs generate` again"
        ) from None


def _dbt_runs(path: Path) -> dict[str, DbtRun]:
    try:
        return latest_runs(_decode(_describe(path))) if path.is_file() else {}
    except (LookupError, TypeError, AttributeError, ValueError, InputError):
        raise InputError(
            f"`{path}` cannot be read as dbt's results: run `dbt build` again, or delete it"
        ) from None


def bad_record(origin: str, error: InputError) -> InputError:
    problem = " ".join(str(error).split())
    return InputError(f"cannot load {origin}: {problem}; correct the record, or {_REMEDY}")


def _describe(path: Path) -> MetadataFile:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"`{path}` is not a regular file: {_REMEDY}")
    if status.st_size > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 2**20
        raise InputError(f"`{path}` is over the limit of {limit} MiB: split it, or use a DataHub")
    stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return MetadataFile(path, status.st_size, stamp)


def _decode(file: MetadataFile, parse: Callable[[bytes], Any] = orjson.loads) -> Any:
    try:
        return parse(file.path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except OSError as error:
        raise _unreadable(file.path, error) from None
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(
            f"`{file.path}` is not UTF-8 JSON at {where} ({error.msg}): {_REMEDY}"
        ) from None


def _pack_files(index: Path) -> list[Path]:
    content = _decode(_describe(index))
    entries = content.get("files") if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise InputError(f"`{index}` has no `files` list: add one, or remove the index")
    paths = []
    for number, entry in enumerate(entries, 1):
        name = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(name, str) or not _stays_inside(name):
            raise InputError(f"`{index}`, entry {number}: give a `path` inside the folder")
        paths.append(index.parent / name)
    return paths


def _stays_inside(name: str) -> bool:
    return name.isprintable() and not Path(name).is_absolute() and ".." not in Path(name).parts


def _unreadable(path: object, error: OSError) -> InputError:
    reason = (error.strerror or "unreadable").lower()
    return InputError(f"cannot read `{path}` ({reason}): give `demo`, a metadata file or a folder")
