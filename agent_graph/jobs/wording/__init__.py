"""How people ask for each job: its intents, their examples, and the values in their words.

These are parts of the jobs' declarations. They stand apart so that planning a goal imports no job.
"""
