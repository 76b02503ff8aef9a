"""All that a web user can make the graph do. They never choose a path or a URL.

A request is built here, so it has no job options, no Git repository and no folder of theirs.
It is `confined`, so the lease and drift jobs refuse the files and services that a goal names.
"""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Final

from fastapi import Depends

from agent_graph.adapters.output import file_sha256, inside
from agent_graph.runtime.request import Request
from agent_graph.views.report import Report
from agent_graph.web.sign_in import Reader, require_approver
from agent_graph.web.site import Site, ThisSite
from agent_graph.web.users import User
from guards.core.errors import WarrantError

MAX_FIXTURE_ROWS: Final = 100_000


@dataclass(frozen=True)
class UserRuns:
    site: Site
    user: User

    def run(self, asked: Request) -> Report:
        out = str(self._files / secrets.token_hex(8))
        stated = asked.model_dump(include={"goal", "previous", "previous_run"})
        request = Request(**stated, out=out, confined=True, most_rows=MAX_FIXTURE_ROWS)
        with self.site.slots:
            return self.site.warrant.run(request, by=self.user.name)

    def resume(self, run_id: str, answer: str) -> Report:
        stored = self.site.warrant.stored(run_id)
        if not self.may_answer(stored.run.id):
            message = f"only {stored.run.user} can answer, where they asked: state the goal again"
            raise WarrantError(message, code="forbidden")
        with self.site.slots:
            return self.site.warrant.resume(stored.run.id, answer)

    def show(self, run_id: str) -> Report:
        return self.site.warrant.show(run_id)

    def may_answer(self, run_id: str) -> bool:
        """An answer can be a new goal, which would inherit the run's requester and its paths."""
        stored = self.site.warrant.stored(run_id)
        return stored.run.user == self.user.name and self._is_ours(
            stored.state["request"].get("out")
        )

    def approve(self, run_id: str, digest: str | None) -> Report:
        with self.site.slots:
            return self.site.warrant.approve(run_id, by=self._approver, digest=digest)

    def reject(self, run_id: str) -> Report:
        with self.site.slots:
            return self.site.warrant.reject(run_id, by=self._approver)

    def undo(self, run_id: str) -> Report:
        with self.site.slots:
            return self.site.warrant.undo(run_id, by=self._approver)

    def has_downloads(self, report: Report) -> bool:
        """Other runs' files lie in their owners' folders, which are not served."""
        return self._is_ours(report.out)

    def artifact(self, run_id: str, name: str) -> Path:
        report = self.show(run_id)
        listed = {artifact.path: artifact.sha256 for artifact in report.artifacts}
        if name not in listed or not self.has_downloads(report):
            message = f"run `{report.run}` has no such file to download: see its page"
            raise WarrantError(message, code="not_found")
        path = inside(Path(report.out or ""), name)
        if file_sha256(path) != listed[name]:
            message = f"`{name}` is no longer as the run built it: run the goal again"
            raise WarrantError(message, code="not_found")
        return path

    @property
    def _approver(self) -> str:
        return require_approver(self.user).name

    @property
    def _files(self) -> Path:
        return self.site.warrant.settings.home / "web"

    def _is_ours(self, out: str | None) -> bool:
        return self._files in Path(out or "").parents[:2]


async def _user_runs(site: ThisSite, user: Reader) -> UserRuns:
    return UserRuns(site, user)


Runs = Annotated[UserRuns, Depends(_user_runs)]
