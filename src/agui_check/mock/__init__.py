"""A backend that plays what it is told to, for testing clients."""
