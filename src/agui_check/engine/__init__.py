"""`Checker`: one stream, from its bytes to its report."""
