"""How large a suite may be. docs/suites.md states these."""

MOST_BYTES = 32 << 20
MOST_VALUES = 3_000_000  # with YAML's aliases written out
DEEPEST = 32
MOST_CASES = 100_000
MOST_EXPANDED_CHARACTERS = 100_000_000  # each entry's text, times the cases that its matrix makes
LONGEST_EXPRESSION = 1000
LONGEST_SEQUENCE = 64
LARGEST_NUMBER = 1e30
