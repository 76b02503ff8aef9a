"""The text of each file in a package."""
