"""The web front: pages and a JSON API on one shared `Warrant`.

Takes a signed-in user's requests, and gives the same reports as the command line. Only a user who
may approve can cause a write.
"""
