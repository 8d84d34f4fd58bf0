"""Finding providers and modules, putting them in the working directory, and keeping the lock file."""
