"""Has the operating system start `okulo serve` by itself, and start it again whenever it ends."""
