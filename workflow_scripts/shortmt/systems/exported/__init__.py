"""An exported folder: one system, with all that it needs to translate."""
