"""Materials, the sky, the sun, torches and the plants' models."""
