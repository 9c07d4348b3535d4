"""The base class of benchmarks, and the code that finds and builds its subclasses."""
