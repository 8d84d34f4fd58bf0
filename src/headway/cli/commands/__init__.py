"""One module for each command, which names it `COMMAND`."""
