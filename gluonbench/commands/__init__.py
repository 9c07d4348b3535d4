"""The commands as functions. The command line parses its flags and calls these."""
