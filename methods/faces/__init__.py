"""What methods that redraw a face share: cutting it out, and blending it back."""
