"""Watching traffic that is not our own: the middleware and the proxy."""
