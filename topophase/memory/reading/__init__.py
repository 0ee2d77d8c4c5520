"""From rows to what a caller may see of them, always by way of the read policy."""
