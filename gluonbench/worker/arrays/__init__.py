"""Makes a benchmark's seeded inputs and weights, and finds them again in its attributes."""
