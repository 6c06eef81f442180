"""From files to stored voyages."""
