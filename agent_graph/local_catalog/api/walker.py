"""Answer a GraphQL document without a schema.

An object is a dict, whose values may be functions of the field's arguments, or it is a URN, whose
fields come from a table. So an aspect that holds URNs is already most of its own GraphQL form.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from graphql import GraphQLError, Undefined, parse, value_from_ast_untyped
from graphql.language import ast

from agent_graph.local_catalog.aspects import Json
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import graphql_type
from guards.core.errors import InputError
from guards.core.urns import entity_type

EntityField = Callable[[LocalCatalog, str, Json], Any]

_INTERFACES = ("Entity", "EntityWithRelationships")


class _Field(NamedTuple):
    key: str
    name: str
    node: ast.FieldNode
    selection: "Selection | None"


@dataclass(slots=True)
class Selection:
    """Selection sets, flattened and merged once for each type that they meet."""

    sets: Sequence[ast.SelectionSetNode]
    fragments: Mapping[str, ast.FragmentDefinitionNode]
    _by_type: dict[str, list[_Field]] = field(default_factory=dict)

    def fields(self, typename: str) -> list[_Field]:
        """An object of no stated type, "", takes every fragment."""
        if typename not in self._by_type:
            grouped: dict[str, list[ast.FieldNode]] = {}
            seen: set[str] = set()
            for each in self.sets:
                for node in self._flatten(each, typename, seen):
                    grouped.setdefault((node.alias or node.name).value, []).append(node)
            self._by_type[typename] = [self._merge(key, nodes) for key, nodes in grouped.items()]
        return self._by_type[typename]

    def _merge(self, key: str, nodes: list[ast.FieldNode]) -> _Field:
        sets = [node.selection_set for node in nodes if node.selection_set]
        inner = Selection(sets, self.fragments) if sets else None
        return _Field(key, nodes[0].name.value, nodes[0], inner)

    def _flatten(
        self, selections: ast.SelectionSetNode, typename: str, seen: set[str]
    ) -> Iterator[ast.FieldNode]:
        for node in selections.selections:
            if node.directives:
                raise InputError("the embedded catalog does not serve GraphQL directives")
            if isinstance(node, ast.FieldNode):
                yield node
                continue
            fragment: Any = node
            if isinstance(node, ast.FragmentSpreadNode):
                if node.name.value in seen:
                    continue
                seen.add(node.name.value)
                if (fragment := self.fragments.get(node.name.value)) is None:
                    raise InputError(f"the query has no fragment `{node.name.value}`")
            condition = fragment.type_condition
            if not (typename and condition) or condition.name.value in (typename, *_INTERFACES):
                yield from self._flatten(fragment.selection_set, typename, seen)


class Operation(NamedTuple):
    is_mutation: bool
    defaults: Json
    selection: Selection


@lru_cache(maxsize=64)
def parse_operation(query: str, name: str | None) -> Operation:
    definitions = _parse(query).definitions
    fragments = {x.name.value: x for x in definitions if isinstance(x, ast.FragmentDefinitionNode)}
    operations = [x for x in definitions if isinstance(x, ast.OperationDefinitionNode)]
    chosen = [x for x in operations if not name or (x.name and x.name.value == name)]
    if len(chosen) != 1:
        raise InputError("`operationName` must name one operation of the query")
    defaults = {
        each.variable.name.value: value_from_ast_untyped(each.default_value)
        for each in chosen[0].variable_definitions or ()
        if each.default_value
    }
    is_mutation = chosen[0].operation is ast.OperationType.MUTATION
    return Operation(is_mutation, defaults, Selection([chosen[0].selection_set], fragments))


@lru_cache(maxsize=16)
def _parse(query: str) -> ast.DocumentNode:
    try:
        return parse(query, no_location=True)
    except GraphQLError as error:
        raise InputError(f"the query is not GraphQL: {error.message}") from None


class Walker:
    def __init__(
        self, catalog: LocalCatalog, entity_fields: Mapping[str, EntityField], variables: Json
    ) -> None:
        self._catalog = catalog
        self._entity_fields = entity_fields
        self._variables = variables
        self._arguments: dict[int, Json] = {}

    def run(self, operation: Operation, roots: Mapping[str, Callable[[Json], Any]]) -> Any:
        # Checked first, so that a mutation is not half made.
        for each in operation.selection.fields(""):
            if each.name not in roots:
                raise InputError(f"the embedded catalog does not serve `{each.name}`")
        return self._select(roots, operation.selection)

    def _select(self, value: Any, selection: Selection) -> Any:
        if value is None:
            return None
        if type(value) is list:
            return [self._select(each, selection) for each in value]
        is_entity = type(value) is str
        result = {}
        for key, name, node, inner in selection.fields(
            graphql_type(entity_type(value)) if is_entity else ""
        ):
            if not is_entity:
                child = value.get(name)
                if callable(child):
                    child = child(self._arguments_of(node))
            elif name == "urn":
                child = value
            elif resolve := self._entity_fields.get(name):
                child = resolve(self._catalog, value, self._arguments_of(node))
            else:
                raise InputError(f"the embedded catalog does not serve the entity field `{name}`")
            result[key] = self._select(child, inner) if inner else child
        return result

    def _arguments_of(self, node: ast.FieldNode) -> Json:
        if id(node) not in self._arguments:
            self._arguments[id(node)] = _given(
                {
                    each.name.value: value_from_ast_untyped(each.value, self._variables)
                    for each in node.arguments or ()
                }
            )
        return self._arguments[id(node)]


def _given(value: Any) -> Any:
    """Drop nulls and unset variables, so that a resolver's default applies to both."""
    if isinstance(value, dict):
        return {k: _given(v) for k, v in value.items() if v is not None and v is not Undefined}
    return [_given(each) for each in value] if isinstance(value, list) else value
