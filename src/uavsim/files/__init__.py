"""Reading users' documents and tables, confining paths, and writing files whole."""
