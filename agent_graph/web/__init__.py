"""The web front: pages and a JSON API on one shared `Warrant`."""
