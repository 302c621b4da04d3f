"""What holds a Python program back, from samples that tell computing from waiting."""
