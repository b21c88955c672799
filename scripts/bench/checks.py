"""Asks the compilers themselves whether a result of offrepro is what it claims to be."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from cases import Case
from records import Checks

# How nvcc and clang warn of a read of an unset variable, and of a missing return.
_UNDEFINED_BEHAVIOUR = (
    "used before its value",
    "missing return",
    "is uninitialized when used",
    "does not return a value",
)


def check(case: Case, bundle: Path) -> Checks:
    # The plain driver shows that the result fails, and the script that it is the same failure.
    plain_build = _compile(case, bundle, [case.driver()])
    fails = plain_build.returncode != 0 and _script_reproduces(case, bundle)

    fixed_driver = case.fixed_driver()
    if fixed_driver is None:
        return Checks(fails=fails, is_clean_with_fix=None)
    fixed_build = _compile(case, bundle, fixed_driver)
    warns = any(warning in fixed_build.stdout for warning in _UNDEFINED_BEHAVIOUR)
    return Checks(fails=fails, is_clean_with_fix=fixed_build.returncode == 0 and not warns)


def _compile(case: Case, bundle: Path, driver: list[str]) -> subprocess.CompletedProcess[str]:
    """Builds a copy of the bundle's sources with the given driver."""
    arguments = _link_arguments(case, bundle) if case.linked else _compile_arguments(case, bundle)
    variables, _ = _own_command(bundle)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(bundle / "src", folder, dirs_exist_ok=True)
        return subprocess.run(
            [*driver, *arguments],
            cwd=folder,
            env={**os.environ, **variables, "TMPDIR": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            text=True,
        )


def _own_command(bundle: Path) -> tuple[dict[str, str], list[str]]:
    """The variables that the bundle's first command sets with `env`, and its other words."""
    words: list[str] = json.loads((bundle / "manifest.json").read_text())["commands"][0]
    variables = {}
    if words[0] == "env":
        words.pop(0)
        while "=" in words[0]:
            name, _, value = words.pop(0).partition("=")
            variables[name] = value
    return variables, words


def _compile_arguments(case: Case, bundle: Path) -> list[str]:
    """Those of the bundle's own command."""
    _, command = _own_command(bundle)
    arguments = [word for word in command[1:] if word != "-w"]
    # A bundle names no folder of this machine, so clang has to be told again where CUDA is.
    arguments = [word for word in arguments if not word.startswith("--cuda-path=")]
    return arguments + [word for word in case.command() if word.startswith("--cuda-path=")]


def _link_arguments(case: Case, bundle: Path) -> list[str]:
    """Those of the user's command, without the sources that the bundle no longer has."""
    dropped = [source for source in case.linked if not (bundle / "src" / source).exists()]
    return [word for word in case.command()[1:] if word not in dropped]


def _script_reproduces(case: Case, bundle: Path) -> bool:
    environment = dict(os.environ)
    for word in case.command():
        if word.endswith("/bin/nvcc"):
            environment["CUDA_HOME"] = word.removesuffix("/bin/nvcc")
        elif word.startswith("--cuda-path="):
            environment["CUDA_HOME"] = word.removeprefix("--cuda-path=")
    script = subprocess.run([bundle / "repro.sh"], env=environment, capture_output=True)
    return script.returncode == 0
