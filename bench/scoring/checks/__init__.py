"""Is this the right output, and is the face still there? Scoring and the audit share these."""
