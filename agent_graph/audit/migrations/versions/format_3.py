"""A run became a list of steps. Its old checkpoints stay, and are converted when they are read."""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
