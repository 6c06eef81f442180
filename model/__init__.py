"""Arrays in, arrays out: nothing here touches files, the web or the database."""
