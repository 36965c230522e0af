"""The program on a camera's computer: it receives, seals, checks and sends each photograph. It is free of Django."""
