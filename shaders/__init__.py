"""The terrain in the viewport: GLSL, and the draw handler that applies it."""
