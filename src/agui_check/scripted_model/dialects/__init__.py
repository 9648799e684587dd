"""Each provider's API, as a way to read a prompt and to word a reply."""
