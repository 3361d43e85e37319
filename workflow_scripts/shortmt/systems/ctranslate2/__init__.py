"""Beam search on a copy of a model that is converted to CTranslate2, which needs no torch."""
