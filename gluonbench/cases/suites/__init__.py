"""From a suite's file to the cases that it states."""
