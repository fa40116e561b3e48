"""Results as people read them. Views here choose what is said; templates/ only formats it."""
