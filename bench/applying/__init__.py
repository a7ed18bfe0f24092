"""`bench apply`: de-identify photos and clips for release, with no scoring."""
