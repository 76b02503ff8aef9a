"""From a goal in plain words to typed steps whose every name is in the catalog.

Takes a goal, the conversation's last step and the intents that the jobs declare. Gives steps, or
the one question that stands in their way. The catalog's names are found first (`mentions`). The
examples then say what each clause asks for and which words fill its slots (`wording`, `asked`), and
those are looked up (`subjects`). A model may propose steps where that fails (`choice`). Whichever
proposes it, a verdict or a write never rests on a guessed name: it is confirmed first.
"""
