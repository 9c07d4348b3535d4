"""The command line: it parses the flags, calls a command's function, and prints what that returns."""
