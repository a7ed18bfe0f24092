"""Defaults that the command line and the Python API share."""

SUITE = "embedded"
SEED = 1006  # FLUID's
DEVICE = "cpu"
ENGINE = "local"
RELEASE_METHOD = "mask"
