"""Measurements of accuracy and speed. They read the reference data in ../shared."""
