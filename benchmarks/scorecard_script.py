"""The usual way, as a script: pandas, scikit-learn, an 80/20 split and the exact binomial bound.

python benchmarks/scorecard_script.py DATA.csv
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier


def split(frame, seed):
    """Return training and held-out arrays, with one-hot categories and medians for blanks."""
    frame = frame.sample(frac=1, random_state=seed)
    X = pd.get_dummies(frame.iloc[:, :-1]).astype(float)
    y, cut = pd.factorize(frame.iloc[:, -1])[0], int(0.8 * len(frame))
    X = X.fillna(X[:cut].median()).to_numpy()
    return X[:cut], y[:cut], X[cut:], y[cut:]


def certificate(models, X, y, held_X, held_y):
    """Pick a model by cross-validation, fit it, and bound its error at 95%."""
    if len(models) > 1:
        models = [max(models, key=lambda model: cross_val_score(model, X, y, cv=3).mean())]
    mistakes = np.count_nonzero(models[0].fit(X, y).predict(held_X) != held_y)
    return betaincinv(mistakes + 1, len(held_y) - mistakes, 0.95)


def readable_models():
    return [
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        DecisionTreeClassifier(max_leaf_nodes=8, random_state=0),
    ]


if __name__ == "__main__":
    print(certificate(readable_models(), *split(pd.read_csv(sys.argv[1], na_values="?"), 0)))
