"""Graft: warp a face to a stand-in's proportions, and lay the stand-in's texture over it."""
