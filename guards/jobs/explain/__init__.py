"""Why a decision came out as it did, found by running its guard again."""
