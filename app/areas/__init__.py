"""Ask the stored tracks who was where, and when."""
