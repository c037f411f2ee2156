"""The real daemon, as a process of its own, between simulated devices and a table."""
