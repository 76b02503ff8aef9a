"""Runs: how one starts, what each node does, where it waits and how it is replayed.

Takes a `Request` and gives a `Report`. The state is plain JSON and is checkpointed after every
node, and whatever comes from outside passes through `Context.exchanges`. So a run can be continued
by another process, and its trace replays with no network.
"""
