"""From a goal in plain words to typed steps whose every name is in the catalog.

Takes a goal, the conversation's last step and the intents that the jobs declare. Gives steps, or
the one question that stands in their way. Each clause is read as the intent of its nearest example,
and its names are then found in the catalog. A model may propose steps where that fails. Whichever
proposes it, a step that gives a verdict or a write never rests on a guess: it is confirmed first.
"""
