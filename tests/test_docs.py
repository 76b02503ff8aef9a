import re
from pathlib import Path

import pytest

from agent_graph.config.policy_file import load_policy, policy_fields
from agent_graph.config.settings import _VARIABLES
from agent_graph.graph import build_graph

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    paths = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    assert [path for path in paths if not path.exists()] == []
    for target, anchor in re.findall(r"\]\(([\w/.-]*)#([\w-]+)\)", text):
        linked = (page.parent / target if target else page).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", linked.lower(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    source = ""  # `::name` alone is a test in the file that was named last.
    for path, name in re.findall(r"`(tests/[\w/]+\.py)?(?:::(\w+))?`", text):
        source = (ROOT / path).read_text("utf-8") if path else source
        assert not name or f"def {name}(" in source


def test_the_example_policy_states_the_defaults(tmp_path):
    (tmp_path / "policy.toml").write_text(block("docs/rules.md", "toml"), "utf-8")
    assert policy_fields(load_policy(tmp_path / "policy.toml")).keys() == {"rules", "waivers"}


def test_every_variable_that_is_read_is_in_the_table_of_settings():
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "agent_graph").rglob("*.py"))
    read = {*_VARIABLES.values(), *re.findall(r'getenv\("(\w+)"', sources)}
    table = (ROOT / "docs/datahub.md").read_text("utf-8").split("## ")[1]
    assert {name for name in read if f"`{name}`" not in table} == set()


def test_the_pictures_are_the_real_graph_s():
    graph, page = build_graph(None), (ROOT / "docs/architecture.md").read_text("utf-8")
    graphs = [graph, *(each for _, each in graph.get_subgraphs())]
    drawn = [each.get_graph().draw_mermaid(with_styles=False).strip() for each in graphs]
    assert re.findall(r"```mermaid\n(.*?)\n```", page, re.DOTALL) == drawn
