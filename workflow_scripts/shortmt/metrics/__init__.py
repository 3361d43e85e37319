"""Texts in, a row of counts for each segment out. A metric is a function of such rows' sums.

`base` says what a metric is, `registry` names them, and `scorer` runs them. `measures` tells which
figures a table of rows can give.
"""
