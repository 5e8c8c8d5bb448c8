"""Panels, tools and menus."""
