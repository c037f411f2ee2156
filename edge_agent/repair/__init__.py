"""Streaming repair in constant memory. Nothing here touches a file, socket, thread or clock.

A `Channel` carries one field of one device. It puts samples in order, lets a `Guard` turn away
the impossible ones, and hands the rest to a `Method`, which decides each in turn.
"""
