"""HTTP and ASGI, as a client and as a server."""
