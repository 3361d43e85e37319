"""Exported folders: one system of a study, with all that it needs to translate elsewhere."""
