"""Compiled measures, their lower bounds and exact top-k search."""
