"""Other people's packages, each behind an extra. They use only the public `Memory`."""
