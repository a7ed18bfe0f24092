"""The audit as one page, for the person who decides on a release."""
