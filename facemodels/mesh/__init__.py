"""A face's dense mesh, and the stand-in faces that are learnt in its shape-free space."""
