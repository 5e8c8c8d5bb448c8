"""Sculpted changes to the generated ground."""
