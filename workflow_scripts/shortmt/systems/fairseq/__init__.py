"""Models in fairseq: those that a study trains, and checkpoints from elsewhere."""
