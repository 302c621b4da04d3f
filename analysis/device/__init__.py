"""Why a device waits: where its time goes, and which code, module or rank is behind that."""
