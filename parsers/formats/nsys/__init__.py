"""Nsight Systems: its SQLite export, and its report through `nsys export`."""
