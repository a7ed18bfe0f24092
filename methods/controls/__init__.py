"""Controls: methods whose true privacy is known, to test the metrics with."""
