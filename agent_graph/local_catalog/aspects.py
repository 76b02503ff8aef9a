"""DataHub's metadata model, taken from its SDK: aspect names, keys and value shapes."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from datahub.emitter.serialization_helper import pre_json_transform
from datahub.metadata import schema_classes

from agent_graph.local_catalog.shapes import Shapes, member_name
from guards.core.errors import InputError
from guards.core.urns import entity_type, key_parts, split_field_urn

Json = dict[str, Any]
_Converter = Callable[[Any], Any]

_CLASSES: dict[str, Any] = dict(schema_classes.ASPECT_NAME_MAP)
_KEY_CLASSES: dict[str, Any] = dict(schema_classes.KEY_ASPECTS)
TIMESERIES = frozenset(name for name, cls in _CLASSES.items() if cls.ASPECT_TYPE == "timeseries")

# DataHub demands more, such as audit stamps. Files written by hand omit those, and lose nothing.
_REQUIRED = {
    "AssertionRunEvent": ("timestampMillis",),
    "BrowsePathEntry": ("id",),
    "DataProductAssociation": ("destinationUrn",),
    "Edge": ("destinationUrn",),
    "EditableSchemaFieldInfo": ("fieldPath",),
    "GlossaryTermAssociation": ("urn",),
    "IncidentInfo": ("entities", "status"),
    "InputField": ("schemaFieldUrn",),
    "Owner": ("owner",),
    "QueryProperties": ("statement",),
    "QueryStatement": ("value",),
    "QuerySubject": ("entity",),
    "SchemaField": ("fieldPath",),
    "SchemaMetadata": ("fields",),
    "StructuredPropertyValueAssignment": ("propertyUrn", "values"),
    "TagAssociation": ("tag",),
    "Upstream": ("dataset",),
}
_PRIMITIVES: dict[str, tuple[str, tuple[type, ...]]] = {
    "boolean": ("true or false", (bool,)),
    **dict.fromkeys(("int", "long", "float", "double"), ("a number", (int, float))),
    **dict.fromkeys(("string", "enum", "bytes", "fixed"), ("text", (str,))),
}
_SHAPES = Shapes(_REQUIRED)
_BULKY = ("schemaMetadata", "upstreamLineage")
"""Nine tenths of a large file. For the others, making the quick check costs more than it saves."""


class _ShapeError(Exception):
    def __init__(self, problem: str, *path: str) -> None:
        self.problem = problem
        self.path = list(path)


def is_known(aspect: str) -> bool:
    return aspect in _CLASSES


def class_name(aspect: str) -> str:
    """Return the name under which Rest.li wraps the aspect."""
    return member_name(_CLASSES[aspect].RECORD_SCHEMA) if aspect in _CLASSES else aspect


def aspect_named_by(qualified_class: str) -> str:
    """Return `mlModelMetrics` for a snapshot's `com.linkedin.ml.metadata.Metrics`, and so on."""
    short = qualified_class.rpartition(".")[2]
    cls = getattr(schema_classes, f"{short}Class", None)
    return str(getattr(cls, "ASPECT_NAME", short[:1].lower() + short[1:]))


def key_name(urn: str) -> str:
    kind = entity_type(urn)
    return str(_KEY_CLASSES[kind].ASPECT_NAME) if kind in _KEY_CLASSES else f"{kind}Key"


def key_value(urn: str) -> Json:
    names = _key_fields(entity_type(urn))
    if len(names) == 1:
        return {names[0]: urn.split(":", 3)[-1]}
    parts = list(split_field_urn(urn) or key_parts(urn))
    if len(parts) > len(names) == 3:
        parts = [parts[0], ",".join(parts[1:-1]), parts[-1]]
    return dict(zip(names, parts, strict=False))


def is_urn(text: object) -> bool:
    """Whether the text is a URN with as many parts as its type needs."""
    if not isinstance(text, str) or not (kind := entity_type(text)) or text.endswith(":"):
        return False
    wanted = len(_key_fields(kind))
    return wanted == 1 or len(key_parts(text)) >= wanted


def conform(aspect: str, value: object) -> Json:
    """Return the value as GMS stores it, or raise InputError naming the field that is wrong.

    Files hold Avro's JSON, in which nulls are spelt out and an optional value may be wrapped.
    GMS holds Pegasus's, in which only true unions are wrapped, under shorter names.
    """
    if aspect in _BULKY and _SHAPES.fits(_CLASSES[aspect].RECORD_SCHEMA, value):
        return cast(Json, value)
    convert = _record(_CLASSES[aspect].RECORD_SCHEMA) if aspect in _CLASSES else _unmodelled
    try:
        if not isinstance(value, dict):
            raise _ShapeError("must be an object")
        conformed: Json = convert(value)
    except _ShapeError as error:
        raise InputError(f"`{'.'.join([aspect, *error.path])}` {error.problem}") from None
    return conformed


@cache
def _key_fields(kind: str) -> tuple[str, ...]:
    if kind not in _KEY_CLASSES:
        return ("id",)
    return tuple(field.name for field in _KEY_CLASSES[kind].RECORD_SCHEMA.fields)


def _unmodelled(value: Any) -> Any:
    try:
        return pre_json_transform(value)
    except (KeyError, TypeError, RecursionError):
        raise _ShapeError("is not valid metadata") from None


def _converter(schema: Any) -> _Converter:
    match schema.type:
        case "record":
            return _record(schema)
        case "union":
            return _union(schema)
        case "array":
            item = _converter(schema.items)
            return lambda value: [item(each) for each in _expect(value, "a list", list)]
        case "map":
            entry = _converter(schema.values)
            return lambda value: {
                key: entry(each)
                for key, each in _expect(value, "an object", dict).items()
                if each is not None
            }
        case _:
            wanted, types = _PRIMITIVES[schema.type]
            return lambda value: value if type(value) in types else _expect(value, wanted, *types)


def _expect(value: Any, wanted: str, *types: type) -> Any:
    if type(value) not in types:
        raise _ShapeError(f"must be {wanted}")
    return value


_records: dict[str, _Converter] = {}


def _record(schema: Any) -> _Converter:
    if known := _records.get(schema.fullname):
        return known
    required = _REQUIRED.get(schema.name, ())
    # Filled on first use, since a record may contain itself.
    fields: dict[str, _Converter] = {}

    def convert(value: Any) -> Json:
        result = {}
        for name, each in _expect(value, "an object", dict).items():
            if each is None or name == "fieldDiscriminator":
                continue
            if name not in fields:
                field = schema.fields_dict.get(name)
                fields[name] = _converter(field.type) if field else _unmodelled
            try:
                result[name] = fields[name](each)
            except _ShapeError as error:
                error.path.insert(0, name)
                raise
        for name in required:
            if name not in result:
                raise _ShapeError("is missing", name)
        return result

    return _records.setdefault(schema.fullname, convert)


def _union(schema: Any) -> _Converter:
    members = {
        member_name(each): _converter(each) for each in schema.schemas if each.type != "null"
    }
    is_optional = len(members) == 1 and len(schema.schemas) == 2

    def convert(value: Any) -> Any:
        if type(value) is dict and len(value) == 1:
            ((key, inner),) = value.items()
            name = key.replace(".pegasus2avro", "")
            if name in members and (name != "map" or type(inner) is dict):
                return members[name](inner) if is_optional else {name: members[name](inner)}
            if not is_optional:
                return _unmodelled(value)
        if is_optional:
            return next(iter(members.values()))(value)
        name = "string" if type(value) is str else "double"
        if name not in members:
            raise _ShapeError("must be an object that names its type")
        return {name: members[name](value)}

    return convert
