"""Visitors, their uploads and their jobs: all that leans on Streamlit's runtime."""
