"""What expressions mean. `compiler` turns a tree into closures; each other file has one kind's rules."""
