"""How ground, water and sky look, written once. The GLSL, the node groups and the arrays are made from it.

Only `arrays` loads numba.
"""
