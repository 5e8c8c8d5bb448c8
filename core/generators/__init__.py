"""Generators turn a seed and settings into ground. Each released one has a folder of its own."""
