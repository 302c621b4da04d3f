"""The Timeline: lanes that share one axis of time. A new kind of lane is a `Lane`, and a line in scene.py."""
