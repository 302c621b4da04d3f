"""What memray writes."""
