"""The generated rows that a package is tried on, and its SQL translated to run on them."""
