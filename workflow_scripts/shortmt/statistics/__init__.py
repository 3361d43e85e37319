"""Sums, intervals, comparisons and power: rows of counts go in, and tables come out."""
