"""The stored nights: how a night's folder is written and read, and what earlier nights mean for tonight."""
