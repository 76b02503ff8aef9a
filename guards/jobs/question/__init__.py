"""Answers to questions about the catalog. Missing evidence is never answered with "none"."""

from guards.jobs.question.judge import LABELS, answer_question

__all__ = ["LABELS", "answer_question"]
