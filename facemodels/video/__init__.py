"""Read and write clips, a frame at a time, and follow faces through them."""

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm"})
