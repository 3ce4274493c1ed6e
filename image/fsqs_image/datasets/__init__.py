"""The image benchmarks, and users' own images."""
