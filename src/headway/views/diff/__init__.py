"""The difference between two values: a `model` that `compare` builds and `text` lays out."""
