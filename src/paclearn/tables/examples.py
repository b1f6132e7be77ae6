"""The data sets that ``example:NAME`` stands for."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from paclearn.errors import InputError, suggestion
from paclearn.tables.table import Table


def example(name: str) -> Table:
    """Return a built-in table, whose last column is the one to predict."""
    if name not in _EXAMPLES:
        raise InputError(f'There is no example "{name}". {suggestion(name, _EXAMPLES)}')
    make, notes = _EXAMPLES[name]
    return Table.from_columns(make().to_dict(), f"example:{name}", notes)


def _bundled(file: str, *, separator: str = ",", skip_lines: int = 0) -> pl.DataFrame:
    """Read one of scikit-learn's files without the second that importing it takes."""
    package = find_spec("sklearn")
    assert package is not None
    path = Path(str(package.origin)).parent / "datasets" / "data" / file
    return pl.read_csv(
        path, has_header=False, separator=separator, skip_lines=skip_lines, infer_schema_length=None
    )


def _breast_cancer() -> pl.DataFrame:
    frame = _bundled("breast_cancer.csv", skip_lines=1)
    measures = "radius texture perimeter area smoothness compactness concavity concave_points"
    frame.columns = [
        pattern.format(measure)
        for pattern in ("mean_{}", "{}_error", "worst_{}")
        for measure in (*measures.split(), "symmetry", "fractal_dimension")
    ] + ["diagnosis"]
    return frame.with_columns(pl.col("diagnosis").replace_strict({0: "malignant", 1: "benign"}))


def _digits() -> pl.DataFrame:
    frame = _bundled("digits.csv.gz")
    frame.columns = [f"pixel_{row}_{column}" for row in range(8) for column in range(8)] + ["digit"]
    return frame


def _diabetes() -> pl.DataFrame:
    frame = _bundled("diabetes_data_raw.csv.gz", separator=" ")
    serum = ["cholesterol", "ldl", "hdl", "cholesterol_ratio", "log_triglycerides", "glucose"]
    frame.columns = ["age", "sex", "bmi", "blood_pressure", *serum]
    return frame.with_columns(progression=_bundled("diabetes_target.csv.gz").to_series())


def _loans(rows: int = 4000) -> pl.DataFrame:
    # NumPy keeps RandomState's stream fixed, so the rows are the same in every version.
    random = np.random.RandomState(0)
    age = random.randint(21, 70, rows)
    years_employed = np.minimum(random.geometric(0.16, rows) - 1, age - 18)
    income = np.round(random.lognormal(10.6, 0.45, rows) * (1 + years_employed / 60), -2)
    income_unstated = random.rand(rows) < 0.06
    debt_percent = np.round(70 * random.beta(2.5, 4.5, rows), 1)
    late_payments = random.poisson(random.gamma(0.9, 0.9, rows))
    home = random.choice(["rented", "mortgaged", "owned"], rows, p=[0.42, 0.33, 0.25])
    purpose = random.choice(["car", "business", "education", "renovation", "other"], rows)
    log_odds = (
        7.2
        - 4.6 * (late_payments >= 2)
        - 0.14 * debt_percent
        + 2.2 * ((home == "owned") & (years_employed >= 3))
        - 2.0 * income_unstated
        - 1.8 * ((income < 28_000) & ~income_unstated)
        - 1.3 * (purpose == "business")
    )
    return pl.DataFrame(
        {
            "application_no": np.arange(100_001, 100_001 + rows),
            "age": age,
            "income": pl.Series(income.astype(int)).scatter(np.flatnonzero(income_unstated), None),
            "years_employed": years_employed,
            "home": home,
            "region": random.choice(["north", "south", "east", "west"], rows),
            "amount": np.round(random.lognormal(9.1, 0.6, rows), -2).astype(int),
            "term_months": random.choice([12, 24, 36, 48, 60], rows),
            "purpose": purpose,
            "debt_percent": debt_percent,
            "late_payments": late_payments,
            "repaid": np.where(random.logistic(size=rows) < log_odds, "yes", "no"),
        }
    )


_EXAMPLES = {
    "breast-cancer": (_breast_cancer, ()),
    "diabetes": (_diabetes, ()),
    "digits": (_digits, ()),
    "loans": (_loans, ("example:loans is generated: its rows describe no real people.",)),
}
