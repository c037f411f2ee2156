"""The daemon: its loop, its outbox, what it saves, and what it tells of itself."""
