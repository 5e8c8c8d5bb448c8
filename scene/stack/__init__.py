"""A terrain's list of layers, and the objects that shape it."""
