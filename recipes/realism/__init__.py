"""The head behind `realism`, and the flaws that it learns from and is tested on."""
