"""From a goal in plain words to typed steps whose every name is in the catalog.

Takes a goal, the conversation's last step and the intents that the jobs declare. Gives steps, or
the one question that stands in their way. The catalog's names are found first (`mentions`). Each
clause is then read as the intent whose examples it is most like (`wording`, `asked`), and its slots
are filled (`subjects`). A model may propose steps where that fails. Whichever proposes it, a step
that gives a verdict or a write never rests on a guess: it is confirmed first.
"""
