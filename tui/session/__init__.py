"""Opens the files and turns the options into a query, for the browser and the commands alike."""
