"""The soak: `python -m benchmarks.chaos`."""
