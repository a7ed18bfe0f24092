"""Get outputs from a method, locally or on Ray, and take them through scoring."""
