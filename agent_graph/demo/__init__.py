"""`warrant demo`: the tour, its workspace, and the services that drift compares."""
