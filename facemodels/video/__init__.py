"""Read and write clips, a frame at a time, and follow faces through them."""
