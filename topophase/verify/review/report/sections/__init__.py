"""The content of each section of the page, as plain data for its template. One module has each."""
