"""Talking to a backend as a client does."""
