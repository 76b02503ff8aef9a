"""A run became a list of steps, and runs about the same failure are linked.

Old checkpoints stay, and are converted when they are read.
"""

import orjson
from alembic import op
from sqlalchemy import JSON, Column, ForeignKey, Integer, String, insert, update
from sqlmodel import col, select

from agent_graph.audit.hold_moves import moves_in
from agent_graph.audit.run_search import tables_in
from agent_graph.audit.tables import Move, Run, StoredEvidence

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("run", Column("nodes", Integer))
    op.add_column("run", Column("tables", String))
    op.add_column("run", Column("expires", String))
    op.create_table(
        "move",
        Column("incident", String, primary_key=True),
        Column("step", String, primary_key=True, index=True),
        Column("job", String, nullable=False),
        Column("move", String, nullable=False),
        Column("by", String),
        Column("at", String),
    )
    op.create_table(
        "note",
        Column("name", String, primary_key=True),
        Column("value", JSON, nullable=False),
    )
    op.create_table(
        "evidence_use",
        Column("digest", String, ForeignKey("evidence.digest"), primary_key=True),
        Column("run", String, primary_key=True, index=True),
    )
    connection = op.get_bind()
    for run, digest in connection.execute(select(Run.id, Run.report)).all():
        stored = select(StoredEvidence.content).where(StoredEvidence.digest == digest)
        report = orjson.loads(connection.scalar(stored) or b"{}")
        connection.execute(update(Run).where(col(Run.id) == run).values(tables=tables_in(report)))
        for move in moves_in(report):
            connection.execute(insert(Move), move.model_dump())
