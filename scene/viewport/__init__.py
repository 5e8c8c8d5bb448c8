"""The live terrain: streaming it round the view, pointing at it and walking on it."""
