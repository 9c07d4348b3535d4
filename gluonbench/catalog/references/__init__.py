"""NumPy references that several families share, or that are too long to stand beside their table."""
