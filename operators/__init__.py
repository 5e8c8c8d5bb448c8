"""Operators and the command line. Each turns events or arguments into a call, and reports the outcome."""
