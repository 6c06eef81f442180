"""One life for every kind of model: trained, saved, put live, loaded and followed."""
