"""What each feature costs, beside a plain night on the same rows."""
