"""Differential expression, and enrichment of gene sets."""
