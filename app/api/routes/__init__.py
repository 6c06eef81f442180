"""One module of routes for each thing that users ask."""
