"""Training the networks that find electrode contacts."""
