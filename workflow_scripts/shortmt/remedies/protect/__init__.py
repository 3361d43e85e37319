"""The remedy `protect`."""
