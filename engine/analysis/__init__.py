"""A whole analysis: its settings, the samples that they select, and the forms in which it is shared."""
