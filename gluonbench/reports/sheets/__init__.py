"""Reports of the documents that are not lists of cases. Each kind has a module with `sheet(document)`."""
