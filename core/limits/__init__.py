"""What keeps one sender from using up a server. The counts are in memory: they cost a request
no write, and need no other service."""
