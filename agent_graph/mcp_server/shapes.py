"""What the arguments and the results of all tools have in common."""

from collections.abc import Sequence
from typing import Annotated, Final, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

ItemT = TypeVar("ItemT")

PAGE_ITEMS: Final = 10
MAX_PAGE_ITEMS: Final = 50

Name = Annotated[str, Field(min_length=1, max_length=2000)]
RunId = Annotated[Name, Field(description="A run's id, its start, or `last`.")]
AssetName = Annotated[Name, Field(description="A URN, or an asset's name as results give it.")]


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Paged(Shape):
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=PAGE_ITEMS, ge=1, le=MAX_PAGE_ITEMS)


class Page(Shape, Generic[ItemT]):
    total: int
    """Of all items. More than are listed means that the list was cut short."""
    items: Sequence[ItemT]

    @classmethod
    def of(cls, items: Sequence[ItemT], window: Paged | None = None) -> Self:
        window = window or Paged()
        return cls(total=len(items), items=items[window.offset : window.offset + window.limit])
