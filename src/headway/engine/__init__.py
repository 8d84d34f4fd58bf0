"""The engine: it is handed providers and a state store, emits events, and never prints."""
