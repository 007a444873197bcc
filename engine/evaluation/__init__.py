"""Folds, measures, sweeps, significance and prediction."""
