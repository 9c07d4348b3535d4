"""From bytes to plain data, and the problems met on the way."""
