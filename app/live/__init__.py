"""Positions that arrive from feeds: the picture now, and their way into the store."""
