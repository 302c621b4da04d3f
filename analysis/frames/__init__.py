"""What a frame is: its names, its owner, whether it is folded, and whether it waits or communicates."""
