"""`headway/demo`: a provider for a pretend cloud in a folder, written on the public SDK alone."""
