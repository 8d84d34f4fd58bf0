"""Schemas: decoding a body by one, proposing a new state, and checking what a provider answers."""
