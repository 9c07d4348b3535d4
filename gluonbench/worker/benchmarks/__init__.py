"""The base class of benchmarks, and finding and building its subclasses."""
