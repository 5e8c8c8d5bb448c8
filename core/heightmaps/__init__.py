"""Heights from files: reading them, mending them, and scaling them to metres."""
