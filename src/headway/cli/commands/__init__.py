"""One module for each command. It defines `COMMAND`, and its docstring is its line in the help."""
