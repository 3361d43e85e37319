"""Judges translations: diagnose, check, the gate, agreement with people, and ratings."""
