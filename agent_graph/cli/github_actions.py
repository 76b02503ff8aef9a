"""Publishes the gate's report from inside a GitHub Actions job."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from agent_graph.adapters.github_comment import marker_for, put_comment
from agent_graph.config.settings import Settings
from agent_graph.views.github import MAX_COMMENT_BYTES, MAX_SUMMARY_BYTES, annotations, markdown
from agent_graph.views.report import Report
from guards.core.errors import InputError


@contextmanager
def annotated(report: Report, log: TextIO) -> Iterator[None]:
    """The runner obeys commands in the log, so it is told to ignore what is printed meanwhile."""
    if summary := os.getenv("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(markdown(report, MAX_SUMMARY_BYTES))
    token = secrets.token_hex()
    print(*annotations(report), f"::stop-commands::{token}", sep="\n", file=log, flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", file=log, flush=True)


def comment(report: Report, number: int, project: str, settings: Settings) -> None:
    repository = os.getenv("GITHUB_REPOSITORY", "")
    if not (settings.github_token and re.fullmatch(r"[\w.-]+/[\w.-]+", repository)):
        raise InputError("--comment needs GITHUB_TOKEN and GITHUB_REPOSITORY: set both")
    server, run = os.getenv("GITHUB_SERVER_URL"), os.getenv("GITHUB_RUN_ID")
    run_url = f"{server}/{repository}/actions/runs/{run}" if server and run else ""
    marker = marker_for(project)
    text = markdown(report, MAX_COMMENT_BYTES - len(marker), run_url)
    url = f"{settings.github_api_url.rstrip('/')}/repos/{repository}"
    put_comment(url, number, marker, text, settings.github_token)
