"""Guards resolved as python-statemachine resolves them."""
