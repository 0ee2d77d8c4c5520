"""From fragments to insight: a late cue, and sudden crystallization."""
