"""What is timed, and the one loop that times it."""
