"""A small head on DINOv2's patch features that says how flawed a face looks."""

NAME = "flaw-head"
SIZE, PATCHES = 140, 10  # across a portrait
LAYERS = (3, 6, 9)  # the blocks of DINOv2 whose features it reads
