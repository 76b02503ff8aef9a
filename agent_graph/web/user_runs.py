"""All that a web user can make the graph do. They never choose a path or a URL.

A request is built here, so it has no job options, no Git repository and no folder of theirs.
It is `confined`, so the lease and drift jobs refuse the files and services that a goal names.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Final
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import Depends

from agent_graph.adapters.output import file_sha256, inside
from agent_graph.audit.ledger import Run
from agent_graph.audit.run_search import RunFilter
from agent_graph.runtime.request import Request
from agent_graph.runtime.warrants.signing import WARRANT_NAME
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

    def matching(self, wanted: RunFilter, limit: int) -> Sequence[Run]:
        user = self.user
        return self.site.warrant.runs(limit, wanted, user=user.name, is_approver=user.approver)

    def may_judge_again(self, report: Report) -> bool:
        """A request from the command line may name its owner's files. An incident's names none."""
        request = self.site.warrant.stored(report.run or "").whole["request"]
        return (report.plan or {}).get("job") == "incident" or self._is_ours(request.get("out"))

    def again(self, run_id: str) -> Report:
        if not self.may_judge_again(self.show(run_id)):
            message = "that run may read its requester's files: they can use `warrant again`"
            raise WarrantError(message, code="forbidden")
        out = str(self._files / secrets.token_hex(8))
        limits = {"out": out, "delivery": None, "confined": True, "most_rows": MAX_FIXTURE_ROWS}
        with self.site.slots:
            return self.site.warrant.again(run_id, by=self.user.name, **limits)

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
        return self._as_built(self.show(run_id), name)

    def archive(self, run_id: str) -> Path:
        """Return a temporary file, which the caller removes."""
        report = self.show(run_id)
        files = {each.path: self._as_built(report, each.path) for each in report.artifacts}
        if not files:
            raise WarrantError(f"run `{report.run}` built no files: see its page", code="not_found")
        if report.warrant and Path(report.warrant).is_file():
            files.setdefault(WARRANT_NAME, Path(report.warrant))
        with (
            NamedTemporaryFile(suffix=".zip", delete=False) as file,
            ZipFile(file, "w", ZIP_DEFLATED) as archive,
        ):
            for name, path in files.items():
                archive.write(path, name)
        return Path(file.name)

    def _as_built(self, report: Report, name: str) -> Path:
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
