"""Feeds and updates a fairseq model."""
