"""Where bytes come from: files, folders, pipes and growing logs."""
