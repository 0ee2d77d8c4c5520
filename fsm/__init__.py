"""The toolkit for guarded machines, and the five machines of the memory core."""
