"""dbt source through Jinja's own lexer and parser. No template is ever run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final

from jinja2 import Environment, TemplateSyntaxError, nodes

MAX_TEMPLATE_CHARACTERS: Final = 1_000_000
_JINJA: Final = Environment(
    extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], keep_trailing_newline=True
)
_RENDERED: Final = {"ref", "source", "config", "if", "else", "endif"}
_IS_INCREMENTAL: Final = nodes.Call(nodes.Name("is_incremental", "load"), [], [], None, None)
_IS_WAREHOUSE: Final = nodes.Compare(
    nodes.Getattr(nodes.Name("target", "load"), "type", "load"),
    [nodes.Operand("ne", nodes.Const("duckdb"))],
)


@dataclass(frozen=True, slots=True)
class RelationCall:
    function: str
    """`ref` or `source`."""
    names: tuple[str, ...]
    version: str = ""


@dataclass(slots=True)
class Tag:
    """A `{{ }}`, `{% %}` or `{# #}`, by its place in the text."""

    kind: str
    """`variable`, `block`, `comment` or `raw`; `open` for the rest, where no tag can be read."""
    start: int
    end: int
    tokens: list[tuple[str, str]] = field(default_factory=list)
    """The kind and the text of each token inside."""

    @property
    def words(self) -> list[str]:
        return [text for _, text in self.tokens]


def has_jinja(text: str) -> bool:
    return "{{" in text or "{%" in text


@lru_cache(maxsize=2048)
def tags_in(text: str) -> Sequence[Tag]:
    if len(text) > MAX_TEMPLATE_CHARACTERS or "{" not in text:
        return [Tag("open", 0, len(text))]
    tags: list[Tag] = []
    is_inside, at = False, 0
    # The lexer rewrites line endings and leaves trimmed space out, so each token is looked up.
    source = text.replace("\r", " ")
    try:
        for _, kind, written in _JINJA.lex(source):
            start = source.index(written.strip(), at)
            at = start + len(written.strip())
            if kind.endswith("_begin") or kind == "raw_end":
                tags.append(Tag(kind.partition("_")[0], start, at))
                is_inside = tags[-1].kind != "raw"
            elif kind.endswith("_end"):
                tags[-1].end, is_inside = at, False
            elif is_inside and kind not in ("whitespace", "comment"):
                tags[-1].tokens.append((kind, written))
    except TemplateSyntaxError:
        pass
    if is_inside:
        tags[-1] = Tag("open", tags[-1].start, len(text))
    elif at < len(text.rstrip()):
        tags.append(Tag("open", at, len(text)))
    return tags


def blocks_in(text: str, *keywords: str) -> Iterator[tuple[Tag, Tag]]:
    """Yield the first and last tag of each outermost block, such as `if` and its `endif`."""
    opened: list[Tag] = []
    for tag in tags_in(text):
        keyword = tag.words[0] if tag.kind == "block" and tag.tokens else ""
        if keyword in keywords and not (keyword == "set" and "=" in tag.words):
            opened.append(tag)
        elif opened and keyword == f"end{opened[-1].words[0]}":
            first = opened.pop()
            if not opened:
                yield first, tag


@lru_cache(maxsize=256)
def parsed(text: str) -> nodes.Template | None:
    try:
        return _JINJA.parse(text) if len(text) <= MAX_TEMPLATE_CHARACTERS else None
    except (TemplateSyntaxError, RecursionError):
        return None


def calls_in(text: str, *functions: str) -> Iterator[nodes.Call]:
    """Each tag is parsed apart where it can be, which is quicker than parsing the whole."""
    tags = [tag for tag in tags_in(text) if any(word in functions for word in tag.words)]
    sources = [text] if any(tag.kind != "variable" for tag in tags) else []
    # The line feeds keep each node's line.
    apart = ("\n" * text.count("\n", 0, tag.start) + text[tag.start : tag.end] for tag in tags)
    for tree in filter(None, map(parsed, sources or apart)):
        yield from (call for call in tree.find_all(nodes.Call) if _callee(call) in functions)


def relations_in(text: str) -> list[RelationCall]:
    """In every branch. One whose arguments are computed is left out."""
    return list(filter(None, map(_relation_call, calls_in(text, "ref", "source"))))


def spoken(text: str) -> str:
    """Return all that could become SQL: every branch, and each string inside the Jinja.

    Comments, Jinja's own names and the arguments of `ref` and `source` go. Lines keep their number.
    """
    parts: list[str] = []
    at = 0
    for tag in tags_in(text):
        if tag.kind == "open":
            break
        strings, names_a_table = [], False
        for kind, written in tag.tokens:
            names_a_table = written in ("ref", "source") or (names_a_table and written != ")")
            if kind == "string" and not names_a_table:
                strings.append(written[1:-1].replace("\n", " "))
        parts += text[at : tag.start], *strings, "\n" * text.count("\n", tag.start, tag.end)
        at = tag.end
    return " ".join([*parts, text[at:]])


def render(text: str, relation: Callable[[RelationCall], str], *, full_refresh: bool) -> str | None:
    """Return plain SQL, or None if only dbt can render it. `relation` gives a table's SQL.

    With `full_refresh`, the conditions that such a build settles are followed.
    """

    def joined(body: Sequence[nodes.Node]) -> str | None:
        parts = list(map(sql_of, body))
        return None if None in parts else "".join(filter(None, parts))

    def sql_of(node: nodes.Node) -> str | None:
        if isinstance(node, nodes.Output):
            return joined(node.nodes)
        if isinstance(node, nodes.TemplateData):
            return node.data
        if isinstance(node, nodes.Const) and isinstance(node.value, str):
            return node.value
        if isinstance(node, nodes.Call):
            if call := _relation_call(node):
                return relation(call)
            return "" if _callee(node) == "config" else None
        if full_refresh and isinstance(node, nodes.CondExpr) and node.test == _IS_WAREHOUSE:
            return sql_of(node.expr1)
        if full_refresh and isinstance(node, nodes.If) and node.test == _IS_INCREMENTAL:
            return None if node.elif_ else joined(node.else_)
        return None

    openings = {tag.words[0] for tag in tags_in(text) if tag.tokens and tag.tokens[0][0] == "name"}
    if openings - _RENDERED and "is_incremental" not in text:  # It saves parsing most templates.
        return None
    if tree := "{" in text and parsed(text):
        return joined(tree.body)
    return None if has_jinja(text) else text


def without_jinja(text: str, relation: Callable[[str, Sequence[str]], str]) -> str | None:
    """`relation` is given `ref` or `source` with the call's arguments."""
    return render(text, lambda call: relation(call.function, call.names), full_refresh=False)


def _callee(call: nodes.Call) -> str:
    return call.node.name if isinstance(call.node, nodes.Name) else ""


def _relation_call(call: nodes.Call) -> RelationCall | None:
    given = [*call.args, *(keyword.value for keyword in call.kwargs)]
    values = [str(each.value) for each in given if isinstance(each, nodes.Const)]
    if _callee(call) not in ("ref", "source") or not call.args or len(values) < len(given):
        return None
    count = len(call.args)
    return RelationCall(_callee(call), tuple(values[:count]), "".join(values[count:]))
