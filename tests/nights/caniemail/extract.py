"""Write support.json from Can I email's data, which the npm package `caniemail` holds as data/caniemail.json.

python tests/nights/caniemail/extract.py caniemail.json [FEATURE…]
"""

import json
import re
import sys
from pathlib import Path

EXTRACT = Path(__file__).with_name("support.json")


def support(feature):
    """The latest tested versions of Gmail and Outlook that lack it, and the caveats of those that have it in part."""
    latest = {
        f"{family} {platform}": list(versions.values())[-1]
        for family in ("gmail", "outlook")
        for platform, versions in feature["stats"][family].items()
    }
    notes = {number for mark in latest.values() if mark[0] == "a" for number in re.findall(r"#(\d+)", mark)}
    return {
        "lacking": [program for program, mark in latest.items() if mark[0] == "n"],
        "caveats": [feature["notes_by_num"][number] for number in sorted(notes)],
    }


if __name__ == "__main__":
    published = json.loads(Path(sys.argv[1]).read_bytes())
    wanted = {*json.loads(EXTRACT.read_bytes())["features"], *sys.argv[2:]}
    features = {each["slug"]: support(each) for each in published["data"] if each["slug"] in wanted}
    EXTRACT.write_text(json.dumps({"updated": published["last_update_date"], "features": features}, indent=1) + "\n")
