"""The estimators that belong to no one paper: preprocessing, markers, PCA, ridge and the baselines."""
