"""`bench sweep`: one run for each point of a parameter grid."""
