"""Calls for new samples: the predictor, typicality, aligning another study, and the model file."""
