"""Estimators and statistical tests, as pure functions."""
