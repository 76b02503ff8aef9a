"""Removing old runs and their files. Signed records stay, and so does every run that is needed."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agent_graph.adapters.cache import cache_folder
from agent_graph.audit import removal
from agent_graph.audit.ledger import Run
from agent_graph.audit.trace import trace_paths
from agent_graph.runtime.engine import Engine
from agent_graph.runtime.standing import decision_state
from agent_graph.runtime.warrants.signing import kept_path, notice_path
from agent_graph.views.prune_view import Pruning
from agent_graph.views.report import Report
from guards.core.errors import WarrantError
from guards.records.holds.states import IN_FORCE
from guards.records.warrants.envelope import InvalidWarrantError, unseal


@dataclass(frozen=True)
class Pruner:
    engine: Engine
    days: int

    def plan(self) -> Pruning:
        ledger, going, kept = self.engine.ledger, [], {}
        for run in removal.runs_before(ledger, self._cutoff):
            if reason := self._why_needed(run):
                kept[run.id] = reason
            else:
                going.append(run)
        ids = [run.id for run in going]
        files = [*self._old_caches(), *(path for run in going for path in self._files_of(run))]
        evidence = removal.unused_evidence(ledger, ids, self._older_evidence(ids))
        size = sum(map(_size, files)) + sum(evidence.values())
        return Pruning(days=self.days, runs=ids, kept=kept, files=list(map(str, files)), bytes=size)

    def apply(self, shown: Pruning) -> Pruning:
        """Remove no more than was shown, and no run that has come to be needed since."""
        ledger, removed = self.engine.ledger, []
        for run in removal.runs_before(ledger, self._cutoff):
            if run.id not in shown.runs or ledger.database.is_locked(run.id):
                continue
            with ledger.lock(run.id):
                if self._why_needed(ledger.find(run.id)):
                    continue
                # The row goes last, so that a prune which was cut off finds the run again.
                for path in self._files_of(run):
                    _remove(path)
                self.engine.threads.forget(run.id)
                removal.remove_run(ledger, run.id)
            (self._home / "locks" / f"{run.id}.lock").unlink(missing_ok=True)
            removed.append(run.id)
        for path in self._old_caches():
            _remove(path)
        removal.remove_evidence(
            ledger, removal.unused_evidence(ledger, (), self._older_evidence([]))
        )
        ledger.database.shrink()
        return shown.model_copy(update={"runs": removed, "is_done": True})

    @property
    def _home(self) -> Path:
        return self.engine.settings.home

    @property
    def _cutoff(self) -> datetime:
        return (self.engine.settings.now or datetime.now(UTC)) - timedelta(days=self.days)

    def _why_needed(self, run: Run) -> str | None:
        if removal.has_open_event(self.engine.ledger, run.id):
            return "its event is not done"
        stop = self.engine.stop_of(run)
        if stop and (stop.waiting_at not in (None, "approve") or self.engine.is_behind(run, stop)):
            return "it waits to be resumed"
        if run.report is None:
            return "it has not finished" if self.engine.ledger.database.is_locked(run.id) else None
        try:
            report = self.engine.records.show(run.id)
        except WarrantError:
            return "its report cannot be read"
        return next(filter(None, map(self._why_step_needed, (report, *report.results))), None)

    def _why_step_needed(self, step: Report) -> str | None:
        state = decision_state(step)
        if state in ("waiting", "applying", "undoing"):
            return "it waits for a decision"
        if step.hold and step.hold.state in IN_FORCE:
            return "its hold is in force"
        try:
            issued = unseal(kept_path(self._home, step.run or "").read_text(encoding="utf-8"))
        except FileNotFoundError:
            # With a shared database, the record may have been signed on another machine.
            is_missing = bool(step.warrant) and not Path(step.warrant or "").exists()
            return "it was approved elsewhere" if state == "applied" and is_missing else None
        except (InvalidWarrantError, UnicodeDecodeError):
            return "its warrant cannot be read"
        has_ended = (
            state == "undone"
            or issued.record.kind == "containment"
            or issued.has_expired(self.engine.now())
            or notice_path(self._home, issued.record.id).exists()
        )
        return None if has_ended else "its warrant is live"

    def _files_of(self, run: Run) -> Iterator[Path]:
        """Only what lies in the home folder: what a user asked for with `--out` is theirs."""
        paths = [*trace_paths(self._home / "traces", run.id), self._home / "staging" / run.id]
        stop = self.engine.stop_of(run)
        out = Path(stop.state["request"].get("out") or "") if stop else Path()
        if out.parent == self._home / "web" and out.name != "..":
            paths.append(out)
        return filter(Path.exists, paths)

    def _old_caches(self) -> list[Path]:
        before = self._cutoff.timestamp()
        return [x for x in cache_folder(self._home).glob("*") if x.stat().st_mtime < before]

    def _older_evidence(self, going: list[str]) -> set[str]:
        """Earlier releases did not note whose evidence is whose, so their checkpoints are read."""
        staying = set(removal.run_ids(self.engine.ledger)) - set(going)
        states = (self.engine.threads.older_checkpoint(run_id) for run_id in staying)
        return {key for state in states for key in re.findall("[0-9a-f]{64}", repr(state))}


def _size(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
