"""`bench validate`: how accurate a suite's models are on labelled data."""
