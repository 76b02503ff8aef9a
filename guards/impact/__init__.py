"""Which downstream assets a change reaches.

Takes a snapshot, a table, its affected columns and, if there is one, the change itself.
Gives each downstream asset as `exposed`, `clear` or `unknown`, with its path and the reason.
Guarantees that `clear` is earned: its SQL binds alike before and after the change, and no text
held for it names the column unexplained. Whatever is not recognised is `unknown`.
"""

from guards.impact.walk import Impact, trace_impact

__all__ = ["Impact", "trace_impact"]
