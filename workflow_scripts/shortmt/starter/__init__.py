"""`shortmt init`: from a user's files and hardware to a study."""
