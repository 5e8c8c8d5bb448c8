"""Meshes and curves that add to the ground or cut it, as live layers."""
