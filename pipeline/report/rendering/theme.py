"""A project's own look: its logo, its colour and its folder of templates."""

import base64
import colorsys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.model.errors import ConfigError

if TYPE_CHECKING:
    from pipeline.config.project import Config

_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
_LARGEST_LOGO = 100_000


@dataclass(frozen=True)
class Theme:
    colour: str = "#3b5bdb"
    logo: str | None = None
    """The logo as a data URL."""
    templates: Path | None = None

    def accent(self, least: float, most: float) -> str:
        """Return the colour with its lightness clamped, so that lines drawn in it show against the background."""
        hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(self.colour[1:])))
        parts = colorsys.hls_to_rgb(hue, min(max(lightness, least), most), saturation)
        return "#" + bytes(round(part * 255) for part in parts).hex()


def theme(config: "Config | None") -> Theme:
    """Load the theme that [report] names. Raise ConfigError if its logo or folder cannot be used."""
    if config is None:
        return Theme()
    look = config.report
    templates = config.folder / Path(look.templates).expanduser() if look.templates else None
    if templates and not templates.is_dir():
        raise ConfigError(f"report.templates: there is no folder {templates}. Make it, or remove the key.")
    logo = _logo(config.folder / Path(look.logo).expanduser()) if look.logo else None
    return Theme(look.colour or Theme.colour, logo, templates)


def _logo(path: Path) -> str:
    if path.suffix.lower() not in _PICTURES:
        raise ConfigError(f"report.logo: {path} is not a picture that pages can show. Use {', '.join(_PICTURES)}.")
    try:
        picture = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"report.logo: cannot read {path} ({error.strerror}). Name a file on this machine.") from None
    if len(picture) > _LARGEST_LOGO:
        raise ConfigError(
            f"report.logo: {path} is {len(picture) // 1000:,} KB, and every page holds a copy. "
            f"Shrink it to {_LARGEST_LOGO // 1000} KB or less; it is shown 28 pixels high."
        )
    return f"data:image/{_PICTURES[path.suffix.lower()]};base64,{base64.b64encode(picture).decode()}"
