"""Plans, state, events and diagnostics as text or data. Models go in; nothing here prints."""
