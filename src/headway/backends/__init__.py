"""Where the state is kept, and how it is locked."""

from headway.backends.interface import StateNotSaved, StateStore
from headway.backends.local import LocalStore
from headway.backends.selection import open_store

__all__ = ["LocalStore", "StateNotSaved", "StateStore", "open_store"]
