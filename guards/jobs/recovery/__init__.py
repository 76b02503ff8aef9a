"""Is this repair real? The rows stay in a sandbox, and only counts and totals come out."""
