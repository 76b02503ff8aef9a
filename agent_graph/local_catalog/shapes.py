"""Whether an aspect is already as GMS stores it, which is how `datahub ingest` writes most.

This is checked in compiled code, ten times as fast as converting it. Whatever it does not accept
is converted, and conversion says what is wrong.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import msgspec
from msgspec import UNSET

_PRIMITIVES: Final[Mapping[str, Any]] = {
    "boolean": bool,
    **dict.fromkeys(("int", "long", "float", "double"), int | float),
    **dict.fromkeys(("string", "enum", "bytes", "fixed"), str),
}


class _Record(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, gc=False):
    pass


class _OneOf(_Record):
    def __post_init__(self) -> None:
        members = msgspec.structs.astuple(self)
        if members.count(UNSET) != len(members) - 1:
            raise ValueError("a union holds one member")


class Shapes:
    def __init__(self, required: Mapping[str, Sequence[str]]) -> None:
        """`required` has the fields that each record must have."""
        self._required = required
        self._records: dict[str, Any] = {}

    def fits(self, schema: Any, value: object) -> bool:
        try:
            msgspec.convert(value, self._of(schema))
        except msgspec.ValidationError:
            return False
        return True

    def _of(self, schema: Any) -> Any:
        match schema.type:
            case "record":
                return self._record(schema)
            case "union":
                members = [each for each in schema.schemas if each.type != "null"]
                if len(members) == 1 and len(schema.schemas) == 2:
                    return self._of(members[0])
                return self._struct(_OneOf, {member_name(each): each for each in members}, ())
            case "array":
                return list[self._of(schema.items)]  # type: ignore[misc]
            case "map":
                return dict[str, self._of(schema.values)]  # type: ignore[misc]
            case _:
                return _PRIMITIVES[schema.type]

    def _record(self, schema: Any) -> Any:
        if schema.fullname not in self._records:
            self._records[schema.fullname] = _OneOf  # Nothing fits a record within itself.
            fields = {x.name: x.type for x in schema.fields if x.name != "fieldDiscriminator"}
            required = self._required.get(schema.name, ())
            self._records[schema.fullname] = self._struct(_Record, fields, required)
        return self._records[schema.fullname]

    def _struct(self, base: type, schemas: Mapping[str, Any], required: Sequence[str]) -> Any:
        names = {f"field{number}": name for number, name in enumerate(schemas)}
        fields = [
            (own, self._of(schemas[name]), msgspec.NODEFAULT if name in required else UNSET)
            for own, name in names.items()
        ]
        return msgspec.defstruct("Shape", fields, bases=(base,), rename=names, kw_only=True)


def member_name(schema: Any) -> str:
    """Return the name under which a union holds a value of this type."""
    is_named = schema.type in ("record", "enum", "fixed")
    return str(schema.fullname if is_named else schema.type).replace(".pegasus2avro", "")
