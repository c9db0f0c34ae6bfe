"""Writes a scene as a simulator's files.

`render.py` fills a target's templates with a `view.py` of the scene, and `catalogue.py` says which of the simulator's
types stands for a class. Each other module is one built-in target, and works out what its templates could not.
"""
