"""Builds Marquez's server and UI from a copy of its source, with Maven, javac and npm instead of Gradle."""

import re
import shutil
import subprocess
from pathlib import Path

_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>jars</artifactId><version>0</version>
<dependencies>{}</dependencies></project>"""
_JAR = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def build_server(source: Path, cache: Path) -> None:
    folder = cache / "server"
    (folder / "classes").mkdir(parents=True, exist_ok=True)
    (folder / "pom.xml").write_text(_POM.format("".join(_JAR.format(*jar) for jar in _jars(source))))
    _run(folder, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib")
    files = [str(each) for each in (source / "api/src/main/java").rglob("*.java")]
    lombok = str(next((folder / "lib").glob("lombok-*.jar")))
    options = ("-parameters", "-nowarn", "-encoding", "UTF-8", "-cp", "lib/*", "-processorpath", lombok)
    _run(folder, "javac", *options, "-d", "classes", *files)
    shutil.copytree(source / "api/src/main/resources", folder / "classes", dirs_exist_ok=True)


def build_ui(source: Path, cache: Path) -> None:
    folder = cache / "ui"
    shutil.copytree(source / "web", folder, dirs_exist_ok=True)
    _run(folder, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
    _run(folder, "npm", "run", "build", "--", "--no-devtool", "--no-optimization-minimize")


def _jars(source: Path) -> list[list[str]]:
    """Group, artifact and version of each library that the Gradle files name."""
    text = (source / "build.gradle").read_text() + (source / "api/build.gradle").read_text()
    for name, version in re.findall(r"(\w+Version) = '([^']+)'", text):
        text = text.replace(f"${{{name}}}", version)
    return [each.split(":") for each in re.findall(r"""^\s*implementation ["'](.+)["']""", text, re.M)]


def _run(folder: Path, *command: str) -> None:
    subprocess.run(command, cwd=folder, check=True)
