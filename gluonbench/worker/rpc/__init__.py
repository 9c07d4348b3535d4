"""The worker process, and its answers to requests."""
