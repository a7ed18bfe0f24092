"""`bench compare`: does a candidate run do worse than its baseline?"""
