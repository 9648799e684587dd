"""The state machines that judge each event against the conversation so far."""
