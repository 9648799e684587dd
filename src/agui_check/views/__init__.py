"""What the visual report shows of a stream, gathered within fixed bounds while it is checked."""
