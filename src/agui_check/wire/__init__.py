"""Incremental parsers that cut bytes into frames, each the JSON text of one event."""
