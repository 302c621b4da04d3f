"""What uftrace prints."""
