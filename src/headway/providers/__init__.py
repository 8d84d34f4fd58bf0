"""Providers: the interface that the engine uses, and the processes behind it."""
