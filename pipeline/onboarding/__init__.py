"""From a stranger's files to a first report: `starter` drafts a config, and `checkup` holds one against its data."""
