"""The property groups that a terrain is stored in, and presets of them."""
