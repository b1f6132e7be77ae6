"""Generated sentences, ratings, answers and logs, whose truth is known."""

import numpy as np
import polars as pl

import paclearn


def documents(count, seed):
    """Each document repeats one name, whose tag only that document can reveal."""
    rng = np.random.default_rng(seed)
    rows = []
    for document in range(count):
        name = "".join(rng.choice([*"bcdfgklmnprstv"], 7)).title()
        kind = "PERSON" if rng.random() < 0.7 else "PLACE"
        for sentence in range(4):
            thing = ["book", "walk", "fish"][rng.integers(3)]
            middle = [("can", "AUX"), (thing, "VERB")]
            if rng.random() < 0.5:
                middle = [("the", "DET"), (thing, "NOUN")]
            key = f"{seed}-{document}"
            rows += [(key, f"{key}-{sentence}", *pair) for pair in [(name, kind), *middle]]
    return pl.DataFrame(rows, ["document", "sentence", "word", "tag"], orient="row")


def _pairs(people, things):
    return np.divmod(np.arange(people * things), things)


def rating_population():
    """Every user's rating of every item: two tastes, two genres, and noise."""
    rng = np.random.default_rng(0)
    users, items = _pairs(60, 50)
    liking = 3 + np.where(users % 2 == items % 2, 1.0, -1.0) + rng.normal(0, 0.3, 50)[items]
    stars = (liking + rng.normal(0, 0.5, len(users))).round().clip(1, 5)
    return pl.DataFrame({"reader": users, "book": items, "stars": stars})


def answer_population(students=200, questions=20):
    """Every student's answer to every question, with the truth behind them."""
    rng = np.random.default_rng(0)
    who, what = _pairs(students, questions)
    ability, difficulty = rng.normal(size=students)[who], np.linspace(-2, 2, questions)[what]
    chance = 1 / (1 + np.exp(1.5 * (difficulty - ability)))
    correct = np.where(rng.random(len(who)) < chance, "right", "wrong")
    answers = pl.DataFrame({"pupil": who, "problem": [f"q{j:02}" for j in what], "mark": correct})
    return answers, ability, difficulty


CLICK_RATES = {"desk": [0.3, 0.1, 0.1], "phone": [0.1, 0.4, 0.1]}
ADS = ["red", "blue", "green"]


def click_log(rows, seed):
    """A log whose policy leans, in each tenth, towards what was clicked most before."""
    rng = np.random.default_rng(seed)
    clicks, parts = np.ones(3), []
    for _ in range(10):
        chances = 0.15 + 0.55 * clicks / clicks.sum()
        phone, ad = rng.integers(2, size=rows // 10), rng.choice(3, rows // 10, p=chances)
        click = rng.random(len(ad)) < np.array([*CLICK_RATES.values()])[phone, ad]
        clicks += np.bincount(ad, click, 3)
        parts.append((phone, ad, chances[ad], click.astype(int)))
    phone, ad, propensity, click = map(np.concatenate, zip(*parts, strict=True))
    device, ad = np.array([*CLICK_RATES])[phone], np.array(ADS)[ad]
    return pl.DataFrame({"device": device, "ad": ad, "propensity": propensity, "click": click})


def _split(verb, population):
    rows = population.sample(fraction=1, shuffle=True, seed=0)
    return verb(rows[:800]), rows[800:1000]


CASES = {
    "tagger": lambda: (paclearn.tagger(documents(30, 0), epochs=3), documents(20, 1)),
    "ratings": lambda: _split(lambda rows: paclearn.ratings(rows, factors=2), rating_population()),
    "skills": lambda: _split(paclearn.skills, answer_population(60)[0]),
    "policy": lambda: (paclearn.bandit(click_log(4000, 0)), click_log(200, 1)),
}
