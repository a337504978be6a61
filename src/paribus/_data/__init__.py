"""From files and frames to one checked table, and its splits."""
