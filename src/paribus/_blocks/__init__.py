"""Tables too tall to hold: the same analysis on each block of rows, and its estimates pooled."""
