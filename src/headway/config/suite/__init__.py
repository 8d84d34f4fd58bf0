"""Test files, and the configurations that their runs are about."""
