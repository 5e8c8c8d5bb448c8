"""Brushes and strokes that sculpt the generated ground, and the rock that they cut loose."""
