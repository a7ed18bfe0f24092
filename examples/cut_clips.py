"""Cut the video board's stretches out of the test clips: python cut_clips.py CLIPS STRETCHES"""

import sys
from itertools import islice
from pathlib import Path

import av

from facemodels.video.reading import Clip

# The first frame, and the one after the last. GIFs become MP4s, which every tool reads as video.
STRETCHES = {
    "classroom.gif": (0, 45),
    "head-pose.gif": (0, 56),
    "one-by-one.mp4": (780, 890),
    "sign-book.mkv": (0, 109),
    "sign-brother.mkv": (0, 65),
    "sign-eat.mkv": (0, 47),
    "sign-sorry.mkv": (0, 73),
    "talking.mp4": (0, 90),
}


def cut(clips: Path, stretches: Path) -> None:
    stretches.mkdir(parents=True, exist_ok=True)
    for name, (start, stop) in STRETCHES.items():
        clip = Clip(clips / name)
        with av.open((stretches / name).with_suffix(".mp4"), "w") as file:
            options = {"crf": "16", "preset": "veryfast", "threads": "1"}
            stream = file.add_stream("libx264", round(clip.rate), options)
            stream.width, stream.height = clip.size
            for frame in islice(clip.frames(), start, stop):
                file.mux(stream.encode(av.VideoFrame.from_image(frame.image)))
            file.mux(stream.encode())


if __name__ == "__main__":
    cut(Path(sys.argv[1]), Path(sys.argv[2]))
