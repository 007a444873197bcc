"""Preprocessing, baselines, panel ridge, and the table that declares every classifier."""
