"""One module for each format: reports in, text out."""
