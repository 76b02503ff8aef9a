"""Keys, and signing, keeping, verifying, bundling and withdrawing warrants."""
