"""Keys, sealing and the store of sealed files."""
