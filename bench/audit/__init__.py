"""`bench audit`: what a folder of de-identified photos still gives away."""
