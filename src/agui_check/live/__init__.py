"""Everything that talks to a running backend."""
