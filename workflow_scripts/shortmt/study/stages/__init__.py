"""The workflow's steps. `registry.py` describes each stage, and `running.py` runs one job of it.

Every other module is a thin adapter: its function takes a job and a `Place`, and hands settings and
paths down to code that knows nothing of studies.
"""
