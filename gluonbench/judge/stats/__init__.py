"""Summaries and verdicts, as pure functions."""
