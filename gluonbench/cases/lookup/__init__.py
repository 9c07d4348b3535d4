"""Finding benchmarks by name, in the catalog and in users' files."""
