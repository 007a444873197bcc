"""The formats of expression files, a module for each."""
