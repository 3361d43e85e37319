"""The workflow's steps. `registry.py` describes each stage, and `running.py` runs one job of it.

The other modules are thin adapters, with one function for each stage. It takes a job and a `Place`,
and hands settings and paths down to code that knows nothing of studies.
"""
