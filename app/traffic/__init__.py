"""The routes and anomaly scores of the stored voyages."""
