"""Modules that are not local: fetching them into the working directory, and finding them there again."""
