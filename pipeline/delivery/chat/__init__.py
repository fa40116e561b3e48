"""The Slack and Teams channels: one post, in each service's payload, to an incoming webhook."""
