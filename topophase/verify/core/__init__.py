"""The checks on the memory core."""
