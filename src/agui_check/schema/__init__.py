"""The protocol's types, and the reasons why a payload does not fit them."""
