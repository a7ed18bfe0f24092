"""Find and read inputs: photos, labels, and outputs that were made elsewhere."""
