"""The step of a question."""

from guards.core.plan import Step, Topic


class QuestionStep(Step):
    job: str = "question"
    column: str | None = None
    topic: Topic | None = None
    text: str | None = None
    """The words to look for, or the query to check."""
    platform: str | None = None
    """Only assets on it are listed."""
