"""Who was where, and when: vessels, their events, and the places where they stop."""
