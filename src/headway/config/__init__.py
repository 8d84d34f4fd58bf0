"""The configuration: from files to a typed tree of modules."""
