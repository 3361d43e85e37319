"""Trains the phrase-based system."""
