"""May this set of changes be made?

Takes a case whose plan states the changes, and gives one verdict with one blast radius. The
changes are followed in order, each is put to the rules, and the worst finding decides. No set is
judged more mildly than any one of its changes, unless an earlier change removes the reader.
"""

from guards.jobs.change.judge import LABELS, judge_change
from guards.jobs.change.rules import RULES

__all__ = ["LABELS", "RULES", "judge_change"]
