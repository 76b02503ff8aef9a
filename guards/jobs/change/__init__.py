"""May this column be renamed, dropped or retyped?"""

from guards.jobs.change.judge import LABELS, judge_change
from guards.jobs.change.rules import RULES

__all__ = ["LABELS", "RULES", "judge_change"]
