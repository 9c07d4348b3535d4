"""`check --explain`: finds the cause of each finding, and a remedy for it."""
