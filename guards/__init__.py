"""Everything that decides, and the builders of what is handed over.

Takes frozen facts and gives values. There is no input or output of any kind, so the same facts
always give the same bytes.
"""
