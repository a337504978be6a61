"""Knockoff generators: stand-ins for all tested columns at once, exchangeable with the originals."""
