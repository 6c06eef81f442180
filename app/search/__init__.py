"""The snapshot of the store, and the search pipeline over it."""
