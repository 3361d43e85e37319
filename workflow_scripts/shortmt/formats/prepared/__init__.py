"""The folder of a prepared corpus: its files, and how they are read."""
