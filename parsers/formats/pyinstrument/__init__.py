"""What pyinstrument writes."""
