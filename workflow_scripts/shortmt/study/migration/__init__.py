"""Reads the results folders that earlier releases stored, so that nothing is trained again.

Only this package knows what the formats before `receipts.FORMAT` looked like.
"""
