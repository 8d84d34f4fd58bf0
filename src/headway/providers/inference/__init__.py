"""Status for providers that report none, worked out from the structured fields of their logs."""
