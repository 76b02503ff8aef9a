"""Answers to questions about the catalog.

Takes a snapshot and gives a sentence, tables and sources. Missing evidence is never answered with
"none".
"""
