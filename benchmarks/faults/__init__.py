"""How often the health checks catch a broken export, and how often they raise a false alarm."""
