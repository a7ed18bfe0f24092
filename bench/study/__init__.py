"""`bench study`: blind tests for people, served on this machine."""
