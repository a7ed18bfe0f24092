"""The ladder of attacks, which try to name the person in each output from the face alone."""
