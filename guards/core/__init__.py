"""The vocabulary that every job shares: step, change set, snapshot, verdict and policy.

These are frozen values with a canonical form, so each can be stored and compared by its digest.
"""
