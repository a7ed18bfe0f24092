"""Failures whose message is meant for the user."""


class ModelError(Exception):
    """A model is missing or unusable, or so is the device it should run on."""


class NotHere(ModelError):
    """A weight file or a model's folder is not on this machine, and may be fetched."""


class ImageError(Exception):
    """A file can't be read as an image."""


class FileError(Exception):
    """A text or settings file can't be read, or is wrong."""
