"""Attacks on outputs: what one is given, the line-ups that it faces, and the built-in ones."""
