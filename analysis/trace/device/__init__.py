"""Why a device waits: where its time goes, and which code or module is behind that."""
