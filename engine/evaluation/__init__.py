"""Folds, measures, sweeps and significance."""
