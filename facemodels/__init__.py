"""Networks behind small protocols, image loading and face alignment."""
