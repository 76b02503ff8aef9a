"""What may be written to a catalog, and whether an approval still covers it."""
