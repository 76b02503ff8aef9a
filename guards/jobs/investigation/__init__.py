"""Something looks wrong: which asset upstream is the likely cause?

Takes the assets upstream of a symptom, with their health and holds, and ranks the suspects. Only
what the catalog records counts, and an asset with no record is never called healthy.
"""
