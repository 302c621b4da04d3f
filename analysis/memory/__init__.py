"""Who held the memory at a moment, what only grows, and why an allocation failed."""
