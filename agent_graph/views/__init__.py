"""The report of a run, and the ways it is shown.

Takes what a run stored, and gives JSON, terminal text or HTML. It decides nothing, and text from a
user or a catalog stays text.
"""
