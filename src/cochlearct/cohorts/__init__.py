"""A whole archive of scans, or a case list, analysed into tables and a contact sheet."""
