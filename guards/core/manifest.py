"""The list of a package's files, with the hash of each and the evidence behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict

MANIFEST_NAME: Final = "manifest.json"


@dataclass(frozen=True, slots=True)
class Package:
    """What a job built."""

    files: Mapping[str, tuple[str, ...]]
    """Each relative POSIX path, with the URNs of the evidence behind the file."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The job's own part of the manifest. It must not depend on the clock or the run."""
    beside: Mapping[str, str] = field(default_factory=dict)
    """For signed records that go beside the user's own files, and so get no folder and no
    manifest: each one's name in the staging folder, by its path from the working folder."""


@dataclass(frozen=True, slots=True)
class Artifact:
    path: str
    sha256: str
    evidence: tuple[str, ...] = ()


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    generator: Literal["warrant"]
    format: Literal[1]
    job: str
    details: dict[str, Any]
    files: tuple[Artifact, ...]
