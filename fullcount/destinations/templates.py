"""Jinja for HTML: every value is escaped, and a name that is not defined is an error."""

import jinja2


def html_environment(package: str) -> jinja2.Environment:
    """It loads from the package's folder `templates`."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
