"""Who was where, and when: vessels' passages through an area, and their encounters with each other."""
