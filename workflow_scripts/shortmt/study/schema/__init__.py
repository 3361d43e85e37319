"""What a study file may say. `load.py` reads one into the `Study` of `study.py`.

Its systems are `systems.py`'s. They may override sections, inherit from a base, be fanned out from
a grid, and be given a control. Nothing here knows of jobs or stages.
"""
