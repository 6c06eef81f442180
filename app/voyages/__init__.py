"""Keep the stored trajectories true to what was loaded: derive them, and forget on request."""
