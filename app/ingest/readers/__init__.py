"""One reader for each format. A reader finds rows and columns; what the cells mean is decided after it."""
