"""The worker process: how it starts, what it can be asked, and how it answers."""
