"""The scenarios that a client is put through, and running them."""
