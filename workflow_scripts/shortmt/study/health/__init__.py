"""Where a study stands, what it will cost, and whether this machine can run it."""
