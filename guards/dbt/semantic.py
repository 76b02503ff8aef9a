"""The columns behind each semantic model, metric, saved query and exposure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from guards.dbt.jinja import calls_in
from guards.dbt.nodes import Node, RefTargets, entries_of, nodes_of, strings_in
from guards.dbt.project import DbtReader
from guards.dbt.readers import PROSE, Found, words_in

_SKIPPED: Final = {*PROSE - {"name"}, "config", "alias", "type"}
_ELEMENT_KEYS: Final = ("entities", "dimensions", "measures")
_MEASURE_KEYS: Final = (
    "measure",
    "measures",
    "base_measure",
    "conversion_measure",
    "input_measures",
)
_METRIC_KEYS: Final = (
    "metrics",
    "numerator",
    "denominator",
    "base_metric",
    "conversion_metric",
    "input_metric",
)


@dataclass(frozen=True, slots=True)
class _Element:
    """An entity, a dimension or a measure."""

    model: str
    entry: Node

    @property
    def columns(self) -> dict[str, int]:
        expression = self.entry.get("expr") or self.entry["name"]
        return words_in(expression if isinstance(expression, str) else str(expression))


class SemanticLayer:
    def __init__(self, manifest: Node, targets: RefTargets) -> None:
        self._manifest, self._targets = manifest, targets
        self._models = nodes_of(manifest, "semantic_model")
        self._metrics = {n["name"]: (id, n) for id, n in nodes_of(manifest, "metric").items()}
        self._tables = {id: targets.ids_in(node["model"]) for id, node in self._models.items()}
        self._measures: defaultdict[str, list[_Element]] = defaultdict(list)
        self._fields: defaultdict[str, list[_Element]] = defaultdict(list)
        self._keyed_by: defaultdict[str, set[str]] = defaultdict(set)
        for id, node in self._models.items():
            self._keyed_by[node.get("primary_entity") or ""].add(id)
            for key in _ELEMENT_KEYS:
                for entry in entries_of(node, key):
                    index = self._measures if key == "measures" else self._fields
                    index[entry["name"].lower()].append(_Element(id, entry))
                    if key == "entities" and entry.get("type") != "foreign":
                        self._keyed_by[entry["name"].lower()].add(id)

    def readers(self) -> Found:
        for id, node in self._models.items():
            elements = [_Element(id, e) for key in _ELEMENT_KEYS for e in entries_of(node, key)]
            yield from self._reading(id, node, elements, [], has_lines=True)
        for name, (id, node) in self._metrics.items():
            yield from self._reading(id, node, list(self._behind(name, set())), [])
        for id, node in nodes_of(self._manifest, "saved_query").items():
            metrics = [str(name) for name in node["query_params"].get("metrics") or ()]
            homes = {element.model for name in metrics for element in self._behind(name, set())}
            texts = (text for _, text in strings_in(node["query_params"], ["metrics"]))
            elements = [element for text in texts for element in self._fields_in(text, homes)]
            yield from self._reading(id, node, elements, metrics)
        for id, node in nodes_of(self._manifest, "exposure").items():
            parents = self._targets.parents_of(node)
            # dbt does not say which columns an exposure reads of a table.
            reader = DbtReader(
                f"exposure {node['name']}", node.get("original_file_path", ""), id=id
            )
            yield from ((parent, reader) for parent in parents if not parent.startswith("metric."))
            called = (
                call.args[-1].as_const() for call in calls_in(node.get("raw_code", ""), "metric")
            )
            metrics = [*called, *(p.split(".")[-1] for p in parents if p.startswith("metric."))]
            yield from self._reading(id, node, [], metrics)

    def _reading(
        self,
        id: str,
        node: Node,
        elements: list[_Element],
        metrics: list[str],
        *,
        has_lines: bool = False,
    ) -> Found:
        columns: defaultdict[str, dict[str, int]] = defaultdict(dict)
        through = defaultdict(list)
        line = getattr(node["name"], "line", 0)
        for element in elements:
            for table in self._tables[element.model]:
                words = element.columns if has_lines else dict.fromkeys(element.columns, line)
                columns[table] = words | columns[table]
        for name in metrics:
            for table in {
                t for each in self._behind(name, set()) for t in self._tables[each.model]
            }:
                through[table].append(self._metrics[name][0])
        name = f"{id.partition('.')[0].replace('_', ' ')} {node['name']}"
        for table in sorted({*columns, *through}):
            path = node.get("original_file_path", "")
            yield table, DbtReader(name, path, columns[table], id, tuple(through[table]))

    def _behind(self, metric: str, seen: set[str]) -> Iterator[_Element]:
        """Yield what the metric is computed from, filtered by and dated by, at any depth."""
        if metric in seen or metric not in self._metrics:
            return
        seen.add(metric)
        node = self._metrics[metric][1]
        definition = {key: node.get(key) for key in ("type_params", "filter")}
        elements: list[_Element] = []
        others = []
        for keys, text in strings_in(definition, _SKIPPED):
            key = keys[-2] if keys[-1] == "name" else keys[-1]
            if key in _MEASURE_KEYS:
                elements += self._measures.get(text.lower(), ())
            elif key in _METRIC_KEYS:
                elements += self._behind(text, seen)
            elif key != "expr":  # A derived metric's expression names its input metrics.
                others.append(text)
        homes = {element.model for element in elements}
        for element in list(elements):
            defaults = self._models[element.model].get("defaults") or {}
            dated_by = element.entry.get("agg_time_dimension") or defaults.get("agg_time_dimension")
            named = strings_in([dated_by, element.entry.get("non_additive_dimension")], ())
            elements += (
                each for _, text in named for each in self._fields_in(text, {element.model})
            )
        for text in others:
            elements += self._fields_in(text, homes)
            for call in calls_in(text, "Metric"):
                elements += self._behind(call.args[0].as_const(), seen)
        yield from elements

    def _fields_in(self, text: str, homes: set[str]) -> Iterator[_Element]:
        """`customer__region` is the dimension `region` of the model whose key is `customer`."""
        is_bare_call = "(" in text and "{{" not in text
        for word in words_in(f"{{{{ {text} }}}}" if is_bare_call else text):
            parts = word.split("__")
            models = homes.union(*(self._keyed_by[entity] for entity in parts[:-1]))
            yield from (e for part in parts for e in self._fields[part] if e.model in models)
