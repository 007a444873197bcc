"""The output of two-colour scanners, with its layout and targets files."""
