"""What each field is. Nothing here touches a file, socket, thread or clock."""
