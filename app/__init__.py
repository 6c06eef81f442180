"""Everything that touches the outside: files, the database, HTTP and the shell."""
