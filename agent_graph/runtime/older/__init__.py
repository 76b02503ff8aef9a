"""What earlier releases stored, in today's terms: their checkpoints and their traces.

Until ledger format 3 and trace format 2, a run was one step with one flat state. Nothing here
changes what they stored, and no other code knows its shape.
"""
