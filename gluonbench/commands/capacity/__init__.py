"""The command `capacity`."""
