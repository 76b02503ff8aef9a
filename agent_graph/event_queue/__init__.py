"""Events that arrive over HTTP: stored once, queued with DBOS, and seen through by any worker."""
