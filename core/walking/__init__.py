"""Walking and flying."""
