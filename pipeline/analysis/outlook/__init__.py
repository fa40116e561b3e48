"""What lies ahead of a result: when it will be decided, and what it is worth."""
