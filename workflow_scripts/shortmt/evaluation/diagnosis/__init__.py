"""`shortmt diagnose`, from the user's files to its results."""
