"""The plugin protocol: its messages, and values and schemas to and from them."""
