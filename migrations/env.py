"""Runs the revisions in the transaction that the pipeline has opened and locked."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
