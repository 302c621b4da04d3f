"""What stands out in a profile. Rules find it, each with a measured cost, and `ranking` orders it all."""
