"""Findings and reports as data."""
