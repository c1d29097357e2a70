"""`gaussderiv serve`: a page to type into. The server holds no engine; its workers do."""
