"""The HTTP gateway. It keeps no state, so any number can run."""
