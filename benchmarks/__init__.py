"""Measurements against real processes on loopback: `make bench` and `make chaos`."""
