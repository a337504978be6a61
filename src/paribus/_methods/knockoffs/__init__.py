"""Knockoff statistics: each variable competes with a stand-in that is known not to matter."""
