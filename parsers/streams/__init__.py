"""Bytes on their way to a reader: unpacked, looked at, and cut into documents."""
