"""A LangGraph `BaseStore` in one scope: a put over a key corrects, and a delete forgets.

Each item is one observation. `store.py` turns LangGraph's operations into calls on `Memory`, and
`items.py` says how a namespace, a key and a value are kept in an observation. `index.py` reads the
`index` setting, `ranking.py` scores items for a query, and `filters.py` is LangGraph's filter
language. `sweeper.py` is the thread that erases what has expired.
"""

from ...models.errors import needing_extra

with needing_extra("langgraph", "TopoPhaseStore"):
    import langgraph.store.base  # noqa: F401

from .store import TopoPhaseStore

__all__ = ["TopoPhaseStore"]
