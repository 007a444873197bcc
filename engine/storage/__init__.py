"""The files that ArrayLab stores: the saved analysis, the model file and their migrations."""
