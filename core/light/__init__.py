"""Light baked into vertices."""
