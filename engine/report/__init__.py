"""A report as chapters of text, tables and figures, and as one HTML file that needs no network."""
