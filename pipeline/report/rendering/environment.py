"""The Jinja environment, which renders the files of templates/ or a project's own files of the same name."""

import logging
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.runtime import Context
from markupsafe import Markup

from pipeline import __version__
from pipeline.model.errors import ConfigError, Fault
from pipeline.report.rendering import escaping
from pipeline.report.rendering.theme import theme
from pipeline.text import numbers, verdicts

if TYPE_CHECKING:
    from pipeline.config.project import Config


@jinja2.pass_context
def _as_text(context: Context, value: Any) -> Any:
    """Every value that a template prints is escaped for that template's format."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return "" if value is None else value
    return _as_markdown(value) if str(context.name).endswith(".md") else escaping.left_to_right(value)


@lru_cache(maxsize=4096)
def _as_markdown(words: str) -> Markup:
    return Markup(escaping.markdown(words))


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """A bytecode cache in Jinja's private temporary folder. Compiling takes longer than rendering ten pages.

    Jinja recompiles a template when its text changes. The file pattern does the same when this module's settings may
    have.
    """

    def __init__(self) -> None:
        super().__init__(pattern=f"abreport-{__version__}-{jinja2.__version__}-{Path(__file__).stat().st_mtime_ns}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception as error:
            # Unpickling a damaged file can raise almost anything.
            logging.getLogger("abreport").debug("A cached template is damaged, so it is compiled again: %r", error)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates() -> _CompiledTemplates | None:
    try:
        return _CompiledTemplates()
    except (OSError, RuntimeError):
        return None


class _OwnTemplates(jinja2.FileSystemLoader):
    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        try:
            return super().get_source(environment, template)
        except (UnicodeDecodeError, PermissionError) as error:
            path = Path(self.searchpath[0], template)
            raise ConfigError(f"{path} cannot be read ({error}). Save it as readable UTF-8 text.") from None


class Templates:
    """Renders templates. Values are escaped in .html, .svg and .md templates, and printed as they are in any other.

    A broken template of the project's own raises ConfigError. With `on_fault`, the fault is reported once instead, and
    the built-in templates are used.
    """

    def __init__(self, config: "Config | None" = None, on_fault: Callable[[Fault], None] | None = None) -> None:
        self.theme, self._on_fault = theme(config), on_fault
        self._reported: set[str] = set()
        self._jinja = self._environment(self.theme.templates)

    @cached_property
    def _built_in(self) -> jinja2.Environment:
        return self._environment(None)

    def _environment(self, folder: Path | None) -> jinja2.Environment:
        built_in = jinja2.PackageLoader("pipeline", "templates")
        own = [_OwnTemplates(folder, "utf-8-sig")] if folder else []
        jinja = jinja2.Environment(
            # Under "builtin/", a template can extend the one that it replaces.
            loader=jinja2.ChoiceLoader([jinja2.PrefixLoader({"builtin": built_in}), *own, built_in]),
            autoescape=jinja2.select_autoescape(["html", "svg", "md"]),
            finalize=_as_text,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            bytecode_cache=_compiled_templates(),
        )
        jinja.globals.update(theme=self.theme, numbers=numbers, verdicts=verdicts, version=__version__)
        jinja.filters.update(fenced=escaping.fenced, one_line=escaping.one_line, unbroken=escaping.unbroken)
        jinja.filters.update(whole_amounts=escaping.whole_amounts)
        return jinja

    def render(self, name: str, /, **values: Any) -> str:
        """Render a template. A fault in one of the project's own templates names its file and line."""
        try:
            return self._jinja.get_template(name).render(values)
        except Exception as error:
            broken = error if isinstance(error, ConfigError) else self._in_own_template(error)
            if broken is None:
                raise
            if self._on_fault is None:
                raise broken from None
        if str(broken) not in self._reported:
            self._reported.add(str(broken))
            self._on_fault(Fault.of(broken, "template", "A template is broken, so the built-in one was used."))
        return self._built_in.get_template(name).render(values)

    def _in_own_template(self, error: Exception) -> ConfigError | None:
        folder = self.theme.templates
        # Jinja rewrites tracebacks so that their frames name templates.
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if folder and Path(frame.filename).resolve().is_relative_to(folder.resolve()):
                fault = getattr(error, "message", None) or error
                return ConfigError(
                    f"{frame.filename}, line {frame.lineno}: {type(error).__name__}: {fault}. "
                    "Mend this template, or remove it to use the built-in one."
                )
        if folder and isinstance(error, jinja2.TemplateError):
            # For example, the project's file of macros may lack a macro that a built-in template calls.
            return ConfigError(f"The templates in {folder} do not fit the built-in ones: {error}. Mend or remove them.")
        return None
