"""Reads a line that has undeclared or unread parts, with what the rest of the document says.

Each line is typed by itself, and definitions stay as written until a line needs them. So one
unreadable definition, or one letter used in two ways, spoils no other line.
"""
