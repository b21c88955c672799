"""Shows how offrepro's own time and memory grow: large-thrust as it is, and padded to 50 MB."""

import json
import subprocess
import tempfile
from pathlib import Path

import cases
import report


def main() -> None:
    case = cases.load()["large-thrust"]
    print(report.table([measure(case, templates) for templates in (0, 26_000)]))


def measure(case: cases.Case, templates: int) -> report.Row:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case.copy_to(folder)
        source = folder / case.source
        source.write_text(f"{padding(templates)}\n{source.read_text()}")
        # The host front end, which -cubin skips, takes minutes on this many templates.
        build = ["-cubin" if word == "-c" else word for word in case.command()]
        reduce = [str(cases.OFFREPRO), "reduce", "-j2", "--no-workarounds", "--json", "--stats"]
        run = subprocess.run([*reduce, "--", *build], cwd=folder, capture_output=True, check=True)
        input_bytes = len(case.preprocessed(folder))
    summary = json.loads(run.stdout)
    stats = summary["stats"]
    return {
        "Input, MB": f"{input_bytes / 1e6:.0f}",
        "Tokens": f"{summary['input_tokens']:,}",
        "Result": str(summary["tokens"]),
        "Own CPU, s": f"{stats['own_cpu_seconds']:.1f}",
        "Own memory, MB": str(stats["peak_memory_bytes"] >> 20),
    }


def padding(templates: int) -> str:
    """Each template calls the one before it, so the outline has real work in every part."""
    parts = ["template <class T> T step0(T value) { return value; }"]
    for number in range(1, templates + 1):
        terms = "".join(
            f"  total{number} += table{number}[{term}] * static_cast<T>(seed{number} + {term});\n"
            for term in range(24)
        )
        parts.append(
            f"namespace part{number} {{\n"
            f"template <class T> struct Table{number} {{ T entries{number}[24]; }};\n}}\n"
            f"template <class T> T step{number}(T seed{number}) {{\n"
            f"  T total{number} = step{number - 1}(seed{number}), table{number}[24] = {{}};\n"
            f"{terms}  return total{number};\n}}"
        )
    return "\n".join(parts)


if __name__ == "__main__":
    main()
