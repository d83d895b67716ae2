"""A Java runtime, and libraries for it resolved by Maven."""

import os
import re
import shutil
from pathlib import Path

from ingester.local.cache import Unavailable, cached
from ingester.local.files import cache_folder, explain
from ingester.local.process import run
from ingester.local.programs import find_program, major_version
from ingester.local.trust import PASSWORD, trust_store

_JDK = "openjdk=17"
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_COORDINATE = re.compile(r"([\w.-]+):([\w.-]+):([\w.-]+)")
_DEPENDENCY = (
    "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>\n"
)
_POM = """<project>
<modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>classpath</artifactId><version>0</version>
<dependencies>
{}</dependencies>
</project>
"""


def find_java() -> Path:
    """Java 17 or later."""
    home = os.environ.get("JAVA_HOME")
    return find_program(
        "java",
        _JDK,
        also=[Path(home, "bin")] if home else [],
        accept=lambda java: major_version(java, "-version") >= 17,
    )


def classpath(*coordinates: str) -> str:
    """A `java -cp` value for these `group:artifact:version` libraries and all that they need to run."""
    parts = [_COORDINATE.fullmatch(each) for each in coordinates]
    matches = [part for part in parts if part]
    if not matches or len(matches) < len(parts):
        raise ValueError(f"expected group:artifact:version, got {coordinates}")

    def fill(folder: Path, log: Path) -> None:
        (folder / "pom.xml").write_text(
            _POM.format("".join(_DEPENDENCY.format(*m.groups()) for m in matches))
        )
        options = "-DincludeScope=runtime", "-DoutputDirectory=lib", "-Dmdep.prependGroupId"
        _fetch(coordinates[0], folder, log, f"{_PLUGIN}:copy-dependencies", *options)

    return str(cached(matches[0][2], coordinates, fill) / "lib" / "*")


def unpacked(coordinate: str) -> Path:
    """A folder that holds the files of the archive `group:artifact:version:packaging:classifier`."""

    def fill(folder: Path, log: Path) -> None:
        (folder / "pom.xml").write_text(_POM.format(""))
        _fetch(
            coordinate, folder, log, f"{_PLUGIN}:unpack", f"-Dartifact={coordinate}", "-DoutputDirectory=."
        )

    return cached(coordinate.split(":")[1], [coordinate], fill)


def _fetch(what: str, folder: Path, log: Path, *arguments: str) -> None:
    # A repository of its own: Maven's shared one is not safe for two processes, or an interrupted one.
    repository = folder / "repository"
    maven = str(find_program("mvn", "maven=3", _JDK))
    options = "--batch-mode", "--quiet", "--strict-checksums", f"-Dmaven.repo.local={repository}"
    if not run([maven, *options, *arguments], log, cwd=folder, env=_maven_environment(folder)):
        raise Unavailable(f"Maven cannot fetch {what}: {explain(log)}")
    shutil.rmtree(repository)


def _maven_environment(folder: Path) -> dict[str, str]:
    java = find_java().resolve()
    environment = {**os.environ, "PATH": os.pathsep.join([str(java.parent), *os.get_exec_path()])}
    environment.pop("JAVA_HOME", None)  # it may name an older Java than the one we chose
    if (java.parent.parent / "release").exists():
        environment["JAVA_HOME"] = str(java.parent.parent)
    # A Java that we fetched knows only the public authorities, and so not a company proxy's.
    if java.is_relative_to(cache_folder().resolve()) and (store := trust_store()):
        (folder / "trusted.jks").write_bytes(store)
        options = f"-Djavax.net.ssl.trustStore=trusted.jks -Djavax.net.ssl.trustStorePassword={PASSWORD}"
        environment["MAVEN_OPTS"] = f"{options} {environment.get('MAVEN_OPTS', '')}"
    return environment
