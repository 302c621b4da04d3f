"""The call tree's pane."""
