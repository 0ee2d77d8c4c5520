"""Current values through chains of references, and problems to test readers of such chains."""
