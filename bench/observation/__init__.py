"""What the models say about one image, computed once and cached."""
