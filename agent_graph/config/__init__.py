"""Settings, the policy file, and keeping secrets out of every log and message.

Takes flags, the environment and `warrant.toml`, in that order, and gives validated values.
"""
