"""From a suite's entries to its cases."""
