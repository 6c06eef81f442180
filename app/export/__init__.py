"""From stored voyages to files."""
