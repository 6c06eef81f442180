"""What is usual in the stored traffic: its routes, and how far a voyage departs from it."""
