"""Builds the result tables: sums over per-segment records, with confidence intervals."""
