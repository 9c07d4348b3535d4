"""Takes untimed steps, and compares their values with a reference or with another side's."""
