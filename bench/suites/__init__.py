"""Which model fills which role."""
