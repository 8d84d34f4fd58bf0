"""Where the state is kept, and how it is locked."""

from headway.backends.selection import open_store
from headway.backends.store import Store

__all__ = ["Store", "open_store"]
