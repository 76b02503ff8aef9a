"""The step of a question."""

from guards.core.plan import Step, Topic


class QuestionStep(Step):
    job: str = "question"
    column: str | None = None
    topic: Topic | None = None
