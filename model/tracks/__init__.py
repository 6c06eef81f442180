"""Trajectories and the geometry of the sphere."""
