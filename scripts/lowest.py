"""Prints pip constraints that pin each of dia's libraries to the oldest version that it allows."""

import re
import tomllib
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
FOR_DEVELOPERS = ("test", "dev")


def constraints() -> list[str]:
    project = tomllib.loads(PROJECT.read_text())["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name not in FOR_DEVELOPERS]
    pins = []
    for requirement in (each for group in (project["dependencies"], *extras) for each in group):
        if not (match := re.match(r"([\w.-]+)(?:\[.*\])?[>=]=([\w.]+)", requirement)):
            raise SystemExit(f"{requirement} needs a lower bound in pyproject.toml")
        pins.append(f"{match[1]}=={match[2]}")
    return pins


if __name__ == "__main__":
    print("\n".join(constraints()))
