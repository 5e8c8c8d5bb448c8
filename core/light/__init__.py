"""Computes the light that is baked into vertices: sky light, occlusion and torches."""
