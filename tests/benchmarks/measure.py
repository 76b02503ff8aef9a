"""What the benchmarks share. Each goal is a ratio of two things measured in turn, in one run."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

WARRANT = str(Path(sys.executable).with_name("warrant"))


@dataclass(frozen=True)
class Result:
    name: str
    figure: float
    goal: float | None = None
    at_least: bool = False
    detail: str = ""

    @property
    def holds(self):
        if self.goal is None:
            return True
        return self.figure >= self.goal if self.at_least else self.figure <= self.goal

    def __str__(self):
        goal = "" if self.goal is None else f"{'>=' if self.at_least else '<='} {self.goal:g}"
        state = "" if self.goal is None else "holds" if self.holds else "MISSES"
        return f"{self.name:<58} {self.figure:>8.2f} {goal:>8} {state:<6} {self.detail}"


def medians(*actions, rounds=5, clock=time.perf_counter):
    """Time the actions in turn, so that a busy moment slows all of them alike."""
    times = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, times, strict=True):
            started = clock()
            action()
            taken.append(clock() - started)
    return [median(taken) for taken in times]


def cpu_time():
    """A clock for `medians`, of this process and of the commands that it has waited for."""
    return time.process_time() + sum(os.times()[2:4])


def ratio(name, seconds, baseline, goal, *, at_least=False):
    return Result(name, seconds / baseline, goal, at_least, f"{seconds:.3f} s / {baseline:.3f} s")


def run_command(*arguments, home, statuses=(0,)):
    environment = os.environ | {"WARRANT_HOME": str(home), "WARRANT_PLANNER": "rules"}
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        raise RuntimeError(f"{arguments} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def peak_mebibytes(*arguments, home="", status=0):
    """Run a command, and return the most memory that it held."""
    # A child's peak starts at its parent's size, so a small process stands between the two.
    measure = (
        "import resource, subprocess, sys;"
        "status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss);"
        "sys.exit(status)"
    )
    peak = run_command(sys.executable, "-c", measure, *arguments, home=home, statuses=[status])
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
