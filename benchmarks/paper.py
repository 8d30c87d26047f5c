"""Reproduce the paper's table and figure, and write them as one page: `make paper`."""

import argparse
import warnings
from pathlib import Path

from benchmarks.reproduction import experiments, page, pictures
from langrdp import LangRDPWarning

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", type=Path, metavar="FOLDER", help="try it on small logs, and write to FOLDER"
    )
    quick = parser.parse_args().quick
    folder, scale = (quick, experiments.QUICK) if quick else (FIGURES, experiments.FULL)
    warnings.simplefilter("ignore", LangRDPWarning)  # many of the logs are too small on purpose
    results = experiments.run(scale)
    folder.mkdir(parents=True, exist_ok=True)
    pictures.tmaze(results).savefig(folder / "paper-tmaze.png")
    pictures.curves(results).savefig(folder / "paper-curves.png")
    (folder / "paper.md").write_text(page.render(results), encoding="utf-8")
    print(f"Wrote {folder / 'paper.md'}.")


if __name__ == "__main__":
    main()
