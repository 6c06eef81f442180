"""The way in for live positions: posted batches, and feeds that are listened to."""

FEED_NAME = r"^[A-Za-z0-9_.:/-]{1,64}$"  # it becomes a label in the metrics
FEED_NAME_RULE = "up to 64 letters, digits and the marks _ . : / -"
