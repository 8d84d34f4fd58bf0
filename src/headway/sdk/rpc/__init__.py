"""Serving a provider: the process, the server, and the answer to each call of the protocol."""
