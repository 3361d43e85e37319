"""`shortmt init`: writes a study that fits the user's files and hardware."""
