"""The timing loop, the work that it times, and the measuring of memory."""
