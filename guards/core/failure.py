"""Bad values in a table, which an incident is about and a hold stands for."""

from dataclasses import dataclass
from typing import Literal

from guards.core.urns import name_of
from guards.core.words import listed


@dataclass(frozen=True, slots=True)
class Failure:
    dataset: str
    columns: tuple[str, ...]
    """Empty when every column is suspect."""
    rule: str | None
    """In the warehouse's dialect."""
    severity: Literal["low", "high"]
    description: str = ""
    source: str | None = None
    """The assertion or dbt test that reported it."""

    @property
    def key(self) -> str:
        """The same for the same failure, whatever its count and whoever words it."""
        return f"{','.join(self.columns)}: {(self.rule or self.source or '').lower()}"


def describe_failure(failure: Failure) -> str:
    columns = listed(failure.columns) or "any column"
    rule = f" breaks {failure.rule}" if failure.rule else " has bad values"
    return f"{columns} of {name_of(failure.dataset)}{rule}"
