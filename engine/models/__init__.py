"""Preprocessing, marker selection, and the classifiers that come from none of the four papers."""
