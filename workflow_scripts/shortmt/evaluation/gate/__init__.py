"""Decides whether a diagnosis or a check passes a build: `--fail-on` and `--forbid`."""
