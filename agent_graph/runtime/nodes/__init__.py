"""One file a node. A node fetches or delegates; a router only reads."""
