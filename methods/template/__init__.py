"""The template pipeline: from a face to a record, to sentences, and from those alone to a face.

A reconstruction of Lee, Bothe and Geierhos, "Template-Driven Multimodal Face Pseudonymization for
Privacy-Preserving Big Data Analytics", Algorithms 19(3):176, which publishes no code.
"""
