"""What `compare` and `bench` show, from their stored tables alone."""
