"""The five machines of the memory."""
