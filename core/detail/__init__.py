"""Levels of detail: which columns the viewport and a render need, and streaming them."""
