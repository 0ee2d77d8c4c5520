"""In and out of a store: exports, and imports of those and of users' own files."""
