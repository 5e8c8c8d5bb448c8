"""Reads a terrain's sculpt, erosions and layers from the .blend, as one `Field`."""
