"""A private Redis and a worker on this machine."""
