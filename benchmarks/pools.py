"""Each pool's held-out predictions in the 50 reference studies: `python -m benchmarks.pools`."""

from pathlib import Path

import numpy as np
import pandas as pd

import sejxl
from benchmarks.harness import REFERENCE_DATA, print_table


def list_delft_paths() -> list[Path]:
    return sorted(x for x in (REFERENCE_DATA / "delft").iterdir() if x.suffix.lower() == ".dtt")


def score_pools(study: sejxl.Study) -> pd.DataFrame:
    table = sejxl.compare_holdout(study)
    table["in_sample"] = [
        sejxl.compare(study, method=method).set_index("method")["combined"][method]
        for method in table["method"]
    ]
    return table


def main() -> None:
    scores = pd.concat([score_pools(sejxl.read(path)) for path in list_delft_paths()])
    header = ["Method", "Coverage", "Relative loss", "Lower loss", "Held out", "In sample"]
    rows = [
        [
            f"`{method}`",
            f"{group['coverage'].mean():.2f}",
            f"{np.exp(np.log(group['relative_loss'].to_numpy()).mean()):.2f}",
            (group["relative_loss"] < 1 - 1e-9).sum(),
            f"{(group['calibration'] * group['information']).mean():.2f}",
            f"{group['in_sample'].mean():.2f}",
        ]
        for method, group in scores.groupby("method", sort=False)
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
