"""The options of all commands. Each is declared once, and is both a flag and a keyword."""
