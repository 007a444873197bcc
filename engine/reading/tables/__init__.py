"""Delimited text. A few rows give a proposed layout, and one library parse follows it."""
