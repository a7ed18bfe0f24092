"""From observations to metrics."""
