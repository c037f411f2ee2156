"""Bytes to messages and back. Nothing here touches a file, socket, thread or clock."""
