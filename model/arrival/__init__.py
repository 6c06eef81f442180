"""Where a ship will next stop, when it will get there, and by which way."""
