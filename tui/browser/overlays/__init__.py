"""What covers a pane until Esc."""
