"""The files that hold bad data back.

Takes an incident's case and its judgement. Gives the checks, the hold plan, the dbt selector and
the brief, as text. Whatever is downstream and is not named as allowed to run is held.
"""
