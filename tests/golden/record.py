"""Store a golden file for each case that has none in the present format version."""

import sys
from pathlib import Path

import polars as pl

from paclearn.model.model import VERSION

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from test_contract import CASES

    (folder := Path(__file__).parent / f"models-v{VERSION}").mkdir(exist_ok=True)
    for name, make in CASES.items():
        if not (path := folder / f"{name}.json").exists():
            model, rows = make()
            model.save(path)
            expected = pl.Series(model.predict(rows := rows.head(30)).tolist())
            rows.with_columns(expected=expected).write_csv(path.with_suffix(".rows.csv"))
