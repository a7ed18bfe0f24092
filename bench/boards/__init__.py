"""`bench leaderboard`: entries in folders, and the pages that are generated from them."""
