"""Encoder-decoder models from Hugging Face."""
