"""The back ends: each is one way to turn source text into a translation."""
