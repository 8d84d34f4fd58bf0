"""The state, and its file."""
