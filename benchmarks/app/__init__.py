"""Benchmarks of the running app: its sliders, its pages on large data, and a class of viewers."""
