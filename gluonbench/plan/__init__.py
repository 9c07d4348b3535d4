"""From flags and keywords to the one plan that a command carries out."""
