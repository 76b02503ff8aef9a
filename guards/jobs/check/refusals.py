"""Why dbt or the warehouse would refuse a model, with the place in its file."""

from dataclasses import dataclass

from guards.core.rules import Hits, Rule
from guards.dbt.lines import line_of_edit
from guards.dbt.project import Model
from guards.dbt.shapes import Columns
from guards.sql.relations import UNLISTED, Fault
from guards.sql.shape_types import Shape


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    line: int | None = None


def _as_found(hit: tuple[str, str]) -> Hits:
    """The comparison has found the subject and the message, and only the policy is left."""
    yield hit


CANNOT_RUN = Rule("cannot-run", _as_found, "block")
DATA_DIFFERS = Rule("data-differs", _as_found, "review")


def refusal_for(
    fault: Fault, old: Model | None, model: Model, cause: str, *, is_certain: bool
) -> Refusal:
    """`cause` is the edited file. A fault that is not certain rests on the catalog's columns."""
    reason = f"its SQL {fault._replace(line=0)}"
    if cause != model.path:
        reason = f"after the edit of {cause}, {reason}"
    if not is_certain:
        reason += " in the catalog; if that is out of date, refresh it"
    words = [fault.name.rpartition(".")[2]] if fault.name else ["union", "except", "intersect"]
    return Refusal(reason, line_of_edit(old, model, *words))


def syntax_error(old: Model | None, model: Model, dialect: str) -> Refusal | None:
    """That sqlglot cannot parse a text proves nothing, but DuckDB can speak for its own dialect."""
    if dialect != "duckdb" or not model.sql:
        return None
    import duckdb  # Most verdicts never need it.

    try:
        duckdb.extract_statements(model.sql)
    except duckdb.ParserException as error:
        said = str(error).partition("\n")[0].removeprefix("Parser Error: ")
        return Refusal(f"its SQL has a {said}", line_of_edit(old, model, *said.split('"')[1:2]))
    return None


def unknown_ref(old: Model | None, model: Model, stored: Columns) -> Refusal | None:
    for id in model.parents:
        if id.startswith("external.") and not stored.get(id) and not (old and id in old.parents):
            name = id.removeprefix("external.")
            reason = f"it reads `{name}`, which neither the project nor the catalog has"
            return Refusal(reason, line_of_edit(old, model, name.rpartition(".")[2]))
    return None


def unlisted_in_contract(old: Model, model: Model, shape: Shape) -> Refusal | None:
    for name in shape.columns if model.kind == "model" and model.types else ():
        if name not in model.types and name != UNLISTED:
            return Refusal(f"its contract does not list `{name}`", line_of_edit(old, model, name))
    return None
