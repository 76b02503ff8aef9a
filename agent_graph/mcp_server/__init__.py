"""Warrant's tools for other agents, over MCP. None approves, and none writes to a catalog."""

from importlib.resources import files


def skill_text() -> str:
    # The Agent Skills format wants the folder to bear the skill's name.
    return files(__name__).joinpath("warrant", "SKILL.md").read_text(encoding="utf-8")
