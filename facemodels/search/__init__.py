"""Find every face of a picture, for covering and auditing. Detectability has its own detectors."""
