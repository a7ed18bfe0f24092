"""The published thresholds whose rates we measured with the official weights.

`bench validate` gave the rates, and a slow test measures them again.
"""

from facemodels.protocols import OperatingPoint

LFW = "1000 pairs of LFW"
DLIB = OperatingPoint(0.6, 0.006, 0.982, LFW, "euclidean")
DEEPFACE_DLIB = OperatingPoint(0.07, 0.018, 0.8, LFW)
