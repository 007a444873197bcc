"""The deeper tabs of each page. Each is computed only while it is open."""
