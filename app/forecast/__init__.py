"""Forecasts from the store's live forecaster."""
