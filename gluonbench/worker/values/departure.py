"""The former name of `comparison.locate`, which tests/explain/test_explain.py still imports."""

from gluonbench.worker.values.comparison import locate as where  # noqa: F401
