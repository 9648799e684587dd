"""`agui-check probe`: scenarios that provoke the faults which one greeting does not show."""
