"""The REST API: sealed uploads from phones and scripts, with their client, and the calls that staff tokens make."""
