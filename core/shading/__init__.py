"""The shading rules: how ground, water and sky look.

Each rule is written once, and becomes GLSL, Blender's nodes or numpy arithmetic. Only `arrays` loads numba.
"""
