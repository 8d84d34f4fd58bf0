"""Read or edit the state by hand."""
