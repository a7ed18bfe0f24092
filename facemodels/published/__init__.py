"""Third-party networks, each behind its publisher's preprocessing and our role protocols."""
