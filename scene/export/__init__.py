"""Exports: checking a request, and handing the core's results to Blender's own writers."""
