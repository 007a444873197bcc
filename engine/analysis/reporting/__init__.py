"""The chapters of the report, gathered from the sections of an analysis."""
