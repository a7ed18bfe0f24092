"""Third-party weight files: which they are, and how they are found, fetched and verified."""
