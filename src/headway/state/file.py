"""The state file, format version 4: the one that both peers read and write."""

from headway.state.reading import read_state
from headway.state.writing import write_state

__all__ = ["read_state", "write_state"]
