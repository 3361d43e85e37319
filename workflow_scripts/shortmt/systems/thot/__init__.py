"""Phrase-based translation and word alignment, by Thot."""
