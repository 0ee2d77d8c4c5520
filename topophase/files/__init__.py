"""Reads files as people really save them, in bounded memory. It knows nothing of a store."""
