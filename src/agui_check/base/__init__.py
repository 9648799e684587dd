"""Errors, limits, JSON, safe text, secrets and atomic files. Nothing here knows AG-UI."""
