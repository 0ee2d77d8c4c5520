"""Vector views: made by the caller's embedder, kept beside the word index, and dropped with it."""
