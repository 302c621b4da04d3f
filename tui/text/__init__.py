"""Styled lines and wording, shared by the browser and the printing commands."""
