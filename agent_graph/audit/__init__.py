"""The ledger of runs, their checkpoints, and the traces that replay them.

Takes each node's exchanges and result, and keeps them in a hash chain, with large evidence stored
once by digest. What an earlier release stored still opens.
"""
