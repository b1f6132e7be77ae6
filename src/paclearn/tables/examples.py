"""The data sets that ``example:NAME`` stands for."""

from collections.abc import Callable
from functools import partial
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
    generated = f"example:{name} is generated: its rows describe no real people."
    notes = () if name in _BUNDLED else (generated,)
    return Table.from_columns(_EXAMPLES[name]().to_dict(), f"example:{name}", notes)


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


def _loans(rows: int = 4000, *, batch: int = 0, hardship: float = 0.0) -> pl.DataFrame:
    # NumPy keeps RandomState's stream fixed, so the rows are the same in every version.
    random = np.random.RandomState(batch)
    age = random.randint(21, 70, rows)
    years_employed = np.minimum(random.geometric(0.16, rows) - 1, age - 18)
    income = np.round(random.lognormal(10.6, 0.45, rows) * (1 + years_employed / 60), -2)
    income_unstated = random.rand(rows) < 0.06
    debt_percent = np.round(70 * random.beta(2.5 + hardship, 4.5, rows), 1)
    late_payments = random.poisson(random.gamma(0.9, 0.9, rows))
    home = random.choice(["rented", "mortgaged", "owned"], rows, p=[0.42, 0.33, 0.25])
    purpose = random.choice(["car", "business", "education", "renovation", "other"], rows)
    log_odds = (
        7.2
        - hardship
        - 4.6 * (late_payments >= 2)
        - 0.14 * debt_percent
        + 2.2 * ((home == "owned") & (years_employed >= 3))
        - 2.0 * income_unstated
        - 1.8 * ((income < 28_000) & ~income_unstated)
        - 1.3 * (purpose == "business")
    )
    return pl.DataFrame(
        {
            "application_no": 100_001 + batch * rows + np.arange(rows),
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


def _patients(rows: int = 6000) -> pl.DataFrame:
    random = np.random.RandomState(0)
    age, pressure = random.randint(35, 91, rows), random.normal(135, 20, rows).round()
    diabetes, fibrillation = random.rand(rows) < 0.2, random.rand(rows) < age / 500
    log_odds = -13.5 + 0.08 * age + 0.035 * pressure + diabetes + 1.8 * fibrillation
    columns = {
        "age": age,
        "sex": random.choice(["female", "male"], rows),
        "systolic": pressure.astype(int),
        "bmi": random.normal(27, 4, rows).round(1),
        "diabetes": diabetes.astype(int),
        "fibrillation": fibrillation.astype(int),
        "stroke": (random.logistic(size=rows) < log_odds).astype(int),
    }
    return pl.DataFrame(columns)


def _answers(rows: int = 9000) -> pl.DataFrame:
    """An assistant's answers: a judge has marked them all, and a random tenth have a true mark."""
    random = np.random.RandomState(0)
    correct = random.rand(rows) < 0.88
    columns = {
        "question": np.arange(1, rows + 1),
        "language": random.choice(["English", "Chinese"], rows),
        "seconds": random.lognormal(-0.3, 0.5, rows).round(1),
        "judge": (random.rand(rows) < np.where(correct, 0.99, 0.15)).astype(int),
        "correct": np.where(random.rand(rows) < 0.1, correct, np.nan),
    }
    return pl.DataFrame(columns, nan_to_null=True)


_BUNDLED = {"breast-cancer": _breast_cancer, "diabetes": _diabetes, "digits": _digits}
_EXAMPLES: dict[str, Callable[[], pl.DataFrame]] = _BUNDLED | {
    "answers": _answers,
    "loans": _loans,
    "new-loans": partial(_loans, batch=1),
    "recession-loans": lambda: pl.concat([_loans(batch=2), _loans(batch=3, hardship=1.5)]),
    "patients": _patients,
}
