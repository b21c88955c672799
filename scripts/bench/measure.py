"""Runs offrepro on the cases, one after the other, with an older build or other reducers beside it.

After every case, the output folder gets records.json, results.md and size-against-time.svg anew.
They cover this run only. Exits 1 if offrepro fails on a case, or one of its results fails a check.
"""

import argparse
import dataclasses
import json
import tempfile
from pathlib import Path

import cases
import plot
import reducers
import report
import tokens
from records import Measurement


def main() -> None:
    known = cases.load()
    options = parse_options(list(known))
    options.out.mkdir(parents=True, exist_ok=True)
    measurements = []
    for case in chosen_cases(known, options):
        measurements.append(measure(case, options))
        write_results(measurements, options.out)
    print(report.tables(measurements))

    failed = [measurement.case for measurement in measurements if not went_well(measurement)]
    if failed:
        raise SystemExit(f"no valid result on {', '.join(failed)}; records.json has the logs")


def parse_options(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def add_case_list(option: str, meaning: str) -> None:
        parser.add_argument(
            option, nargs="+", choices=names, default=[], metavar="CASE", help=meaning
        )

    def add_flag(option: str, meaning: str) -> None:
        parser.add_argument(option, action="store_true", help=meaning)

    add_case_list("--cases", "the cases to run [default: those that are not kept aside]")
    add_flag("--all", "run every case, also those that are kept aside; only to report figures")
    parser.add_argument("--baseline", type=Path, metavar="PATH", help="an offrepro to compare with")
    add_case_list("--baseline-cases", "the cases to run the baseline on [default: all]")
    add_case_list("--cvise", "also run C-Vise on these cases")
    add_case_list("--creduce", "also run C-Reduce, which must be installed, on these cases")
    parser.add_argument("--jobs", type=int, default=2, help="workers of each reducer [default: 2]")
    parser.add_argument(
        "--cap", type=float, default=600, help="seconds for each run of offrepro [default: 600]"
    )
    parser.add_argument(
        "--peer-cap", type=float, default=300, help="seconds for each run of a peer [default: 300]"
    )
    parser.add_argument("--out", type=Path, default=cases.ROOT / "bench-results")
    add_flag("--workarounds", "reduce again, and time the search for workarounds")
    add_flag("--one-worker", "reduce again with one worker")
    add_flag("--slurm", "reduce again on workers under salloc")
    add_flag("--residue", "let C-Vise go on from each result under nvcc")

    options = parser.parse_args()
    if options.all and options.cases:
        parser.error("--all and --cases exclude each other")
    for program in (cases.OFFREPRO, options.baseline):
        if program and not program.is_file():
            parser.error(f"there is no program at {program}")
    return options


def chosen_cases(known: dict[str, cases.Case], options: argparse.Namespace) -> list[cases.Case]:
    """A case that is named for a peer is run too, as there would be nothing to compare it with."""
    by_default = [name for name, case in known.items() if options.all or not case.kept_aside]
    for name in [*options.cvise, *options.creduce]:
        if known[name].linked:
            raise SystemExit(f"{name} is a link, and a peer is given only one file")
    names = [*(options.cases or by_default), *options.cvise, *options.creduce]
    return [known[name] for name in dict.fromkeys(names)]


def measure(case: cases.Case, options: argparse.Namespace) -> Measurement:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case.copy_to(folder)
        build_seconds = case.time_build(folder)
        text = case.preprocessed(folder)
    measurement = Measurement(
        case=case.name,
        kept_aside=case.kept_aside,
        jobs=options.jobs,
        build_seconds=build_seconds,
        input_tokens=tokens.count(text),
    )

    settings = reducers.Settings(program=cases.OFFREPRO, jobs=options.jobs, cap=options.cap)
    measurement.runs["offrepro"] = reducers.run_offrepro(case, settings)
    print_progress(measurement, "offrepro")
    is_compared = not options.baseline_cases or case.name in options.baseline_cases
    if options.baseline and is_compared:
        baseline = dataclasses.replace(settings, program=options.baseline.resolve())
        measurement.runs["baseline"] = reducers.run_offrepro(case, baseline)
        print_progress(measurement, "baseline")
    for peer, names in (("cvise", options.cvise), ("creduce", options.creduce)):
        if case.name in names:
            run = reducers.run_peer(case, peer, text, options.jobs, options.peer_cap)
            measurement.runs[peer] = run
            print_progress(measurement, peer)
    add_extras(measurement, case, settings, options)
    return measurement


def add_extras(
    measurement: Measurement,
    case: cases.Case,
    settings: reducers.Settings,
    options: argparse.Namespace,
) -> None:
    variants = {}
    if options.workarounds:
        variants["workarounds"] = dataclasses.replace(settings, finds_workarounds=True)
    if options.one_worker:
        variants["one-worker"] = dataclasses.replace(settings, jobs=1)
    if options.slurm:
        variants["slurm"] = dataclasses.replace(settings, uses_slurm=True)
    for name, variant in variants.items():
        measurement.extras[name] = reducers.run_offrepro(case, variant)

    ours = measurement.runs["offrepro"]
    if options.residue and ours.summary and ours.result and reducers.has_strict_test(case):
        command = ours.summary["commands"][0]
        measurement.extras["residue"] = reducers.run_cvise_on_result(
            case, ours.result, command, options.jobs, options.peer_cap
        )


def print_progress(measurement: Measurement, reducer: str) -> None:
    run = measurement.runs[reducer]
    size = measurement.tokens_left(run)
    builds = measurement.builds(run.seconds)
    line = f"{size:,} tokens in {builds:.1f} builds{report.ending(run)}"
    print(f"{measurement.case}, {reducer}: {line}", flush=True)


def write_results(measurements: list[Measurement], folder: Path) -> None:
    records = [dataclasses.asdict(measurement) for measurement in measurements]
    (folder / "records.json").write_text(json.dumps(records, indent=1))
    (folder / "results.md").write_text(report.tables(measurements) + "\n")
    (folder / "size-against-time.svg").write_text(plot.svg(measurements))


def went_well(measurement: Measurement) -> bool:
    run = measurement.runs["offrepro"]
    return run.exit_code in (0, None) and run.checks is not None and run.checks.passed()


if __name__ == "__main__":
    main()
