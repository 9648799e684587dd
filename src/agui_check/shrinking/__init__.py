"""`agui-check shrink`: the few events that still show a finding."""
