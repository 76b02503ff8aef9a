"""What the user's own database says of a change: what depends on it, and what the rows allow."""
