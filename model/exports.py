"""What the writers of profwalk's own exports and their readers must agree on."""

JSON_VERSION = 1
RECORDING_VERSION = 1
COLLAPSED_HEADER = "# profwalk collapsed stacks"
# An invisible character that is no space. It follows a name whose end would pass for a count or a location.
END_OF_NAME = "\u200b"
