"""Gives objects their places, so that a test's spatial conditions hold.

Start at `scene.py`. It brings the conditions into a simple form (`formula.py`), orders the objects (`plan.py`), and
places them one at a time (`search.py`): by drawing poses from a region (`region.py`), and where that fails by
adjusting them (`adjustment.py`). `live.py` does the same for one object during a run, and `walks.py` asks it for a
scene's walks.
"""
