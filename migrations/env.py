"""Run the migrations on the connection, and with the version table, that `app.store.schema` hands over."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
