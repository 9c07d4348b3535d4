"""Passes pip's index settings on to uv, which reads only its own."""

from __future__ import annotations

import configparser
import contextlib
import os
import sys
from pathlib import Path

import platformdirs

_UV_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX")


def uv_variables() -> dict[str, str]:
    """Returns pip's settings as uv's variables. As flags, a URL's credentials would show in `ps`."""
    pip = _pip_settings()
    found = {
        "UV_FIND_LINKS": ",".join(map(_absolute, pip.get("find-links", "").split())),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": _absolute(pip.get("cert", "")),
    }
    if not any(name in os.environ for name in _UV_INDEX_VARIABLES):
        found["UV_INDEX_URL"] = pip.get("index-url", "")
        found["UV_EXTRA_INDEX_URL"] = " ".join(pip.get("extra-index-url", "").split())
        # As pip does: an extra index that has some other NumPy must not hide the one we need.
        found["UV_INDEX_STRATEGY"] = "unsafe-best-match" if found["UV_EXTRA_INDEX_URL"] else ""
    return {name: value for name, value in found.items() if value}


def _absolute(place: str) -> str:
    """Makes a path absolute, since uv runs in another folder. A URL stays as it is."""
    return os.path.abspath(place) if os.path.exists(place) else place


def uv_arguments() -> list[str]:
    return ["--no-index"] if _pip_settings().get("no-index", "").lower() in ("1", "true", "yes", "on") else []


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        with contextlib.suppress(configparser.Error, UnicodeDecodeError):
            parser.read(path, encoding="utf-8")
    pairs = [pair for section in ("global", "install") if section in parser for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in pairs}


def _pip_files() -> list[Path]:
    """Returns pip's configuration files. A later one overrides an earlier one."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    site = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    user = [str(Path.home() / ".pip"), platformdirs.user_config_dir("pip", appauthor=False, roaming=True)]
    if chosen and os.path.exists(chosen):  # pip then skips the user's files
        user = []
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    files = [Path(folder) / name for folder in (*site, "/etc", *user, sys.prefix)]
    return [*files, Path(chosen)] if chosen else files
