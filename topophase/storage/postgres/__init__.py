"""The PostgreSQL back end."""

from ...models.errors import needing_extra

with needing_extra("postgres", "A postgresql:// store"):
    from .store import PostgresStore

__all__ = ["PostgresStore"]
