"""The built-in metrics. `bench.scoring.registry` lists them."""
