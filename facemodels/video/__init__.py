"""Read and write clips, a frame at a time, and follow faces through them."""

# Content decides what is a clip. A file of such a name that can't be read is a broken one.
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".lrv", ".insv", ".mkv", ".webm"}
    | {".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".m2v", ".avi", ".divx", ".flv"}
    | {".wmv", ".asf", ".ogv", ".mxf", ".dv", ".dav", ".rm", ".rmvb", ".y4m", ".ivf", ".braw"}
    | {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".r3d"}
)
