"""What a conforming client holds after each event. `client.ClientModel` is the way in."""
