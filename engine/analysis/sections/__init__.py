"""The results of an analysis, by subject. Each section is an attribute of `Analysis`."""
