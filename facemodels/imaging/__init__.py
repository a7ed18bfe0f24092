"""Image files, where faces lie in them, and crops for networks."""
