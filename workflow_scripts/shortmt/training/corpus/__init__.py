"""Cleans, splits and tokenises the text that a model is trained on."""
