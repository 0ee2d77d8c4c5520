"""`Conversation`: a chat kept in a memory, with the links that correcting and forgetting follow.

A turn is an observation in a thread. A reply quotes the records that it repeats, which
`repeating.py` works out from the terms that `wording.py` gives. `facts.py` turns what the
application's `extract` answers into inferences drawn from the turn, and `summaries.py` keeps views
of the turns fresh. `prompt.py` lays out the context. All that a conversation knows is in the store,
except what it last showed.
"""

from .conversation import Conversation

__all__ = ["Conversation"]
