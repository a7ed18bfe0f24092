"""Account for every byte of a file. What is not needed or known to be harmless is a finding."""
