"""Makes encrypted backups of a whole installation, and looks after the recovery key that opens them and the keys."""
