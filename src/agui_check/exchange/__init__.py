"""One request with its response, and the thread that they belong to. No I/O."""
