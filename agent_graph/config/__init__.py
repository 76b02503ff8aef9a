"""Settings, the policy file, and keeping secrets out of every log and message."""
