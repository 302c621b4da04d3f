"""The study, what is asked of it, and the views that answer."""
