"""Makes encrypted backups of a whole installation, which restore onto either database."""
