"""Each job's judge and rules.

A judge takes a `Case` and gives a `Judgement`. What it cannot establish never passes.
"""
