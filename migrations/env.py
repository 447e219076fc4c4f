"""Runs the revisions in the transaction that `pipeline.store.migrate` has opened and locked."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
