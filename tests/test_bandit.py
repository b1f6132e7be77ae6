"""The bandit: its loop, its state file, its stop, and policies learnt from logs."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cases.structure import ADS, CLICK_RATES, click_log

import paclearn
from paclearn.cli import main
from paclearn.proof.evidence import ArmTotals
from paclearn.verbs.bandit.player import Bandit

GOLDEN = Path(__file__).parent / "golden" / "bandit-v1.json"


def play(bandit, steps, seed=0, context=False):
    """Play the given steps of one fixed sequence of visitors."""
    draws = np.random.default_rng([seed, 9, 9]).random((steps.stop, 2))[steps]
    for phone, luck in draws.tolist():
        device = "phone" if context and phone < 0.5 else "desk"
        choice = bandit.choose({"device": device, "hour": 24 * phone % 1} if context else None)
        bandit.reward(choice, luck < CLICK_RATES[device][ADS.index(choice.arm)])
    return bandit


def test_propensities_are_the_chances_of_the_draws():
    log = pl.concat([play(Bandit(ADS, seed=seed), range(30), seed).log() for seed in range(200)])
    for ad in ADS:
        weights = ((log["action"] == ad) / log["propensity"]).to_numpy()
        assert weights.mean() == pytest.approx(1, abs=3.5 * weights.std() / len(log) ** 0.5)
    bandit = play(Bandit(ADS), range(30))
    choices = [bandit.choose() for _ in range(50_000)]
    for ad, propensity in {(choice.arm, choice.propensity) for choice in choices}:
        share = np.mean([choice.arm == ad for choice in choices])
        assert share == pytest.approx(propensity, abs=0.008)


def test_it_learns_with_and_without_a_context():
    assert (play(Bandit(ADS), range(2000)).log()["action"] == "red").mean() > 0.9
    late = play(Bandit(ADS), range(2000), context=True).log()[1000:]
    assert ((late["action"] == "blue") == (late["device"] == "phone")).mean() > 0.9


@pytest.mark.parametrize("options", [{}, {"context": True}])
def test_resuming_changes_nothing(tmp_path, options):
    play(Bandit(ADS, seed=3), range(700), **options).save(tmp_path / "state.json")
    resumed = play(Bandit.load(tmp_path / "state.json"), range(700, 1100), **options).log()
    whole = play(Bandit(ADS, seed=3), range(1100), **options).log()
    assert resumed.drop("propensity").equals(whole.drop("propensity"))
    np.testing.assert_allclose(resumed["propensity"], whole["propensity"], rtol=1e-9)


def test_the_golden_state_resumes(tmp_path):
    bandit = Bandit.load(GOLDEN)
    assert (bandit.arms, bandit.settings.epsilon, bandit.best) == (tuple(ADS), 0.1, "red")
    assert [choice.step for choice in bandit.awaiting] == [60]
    bandit.reward(60, 1)
    assert play(bandit, range(61, 1500)).done
    damaged = json.loads(GOLDEN.read_text()) | {"chances": [1, 1, 1]}
    (tmp_path / "state.json").write_text(json.dumps(damaged))
    with pytest.raises(paclearn.InputError, match="damaged"):
        Bandit.load(tmp_path / "state.json")


def test_the_stop_names_an_arm_within_epsilon():
    rates, rounds = {"best": 0.6, "short": 0.39, "poor": 0.2}, []
    for seed in range(8):
        bandit, rng = Bandit(rates, epsilon=0.2, seed=seed), np.random.default_rng([seed, 9, 9])
        while not bandit.done:
            choice = bandit.choose()
            bandit.reward(choice, rng.random() < rates[choice.arm])
        assert 0.6 - rates[bandit.best] <= bandit.certificate.bound <= 0.2
        assert bandit.choose()[1:] == (bandit.best, 1.0)
        rounds.append(bandit.certificate.units)
    assert np.mean(rounds) < 400


def test_the_gap_is_covered_at_the_luckiest_moment():
    rng, failures = np.random.default_rng(0), 0
    pulls = np.arange(1, 401)
    for _ in range(100):
        worse, better = (np.cumsum(rng.random(400) < rate) for rate in (0.4, 0.5))
        luck = (worse - 0.4 * pulls) / pulls**0.5, (0.5 * pulls - better) / pulls**0.5
        counts = tuple(int(one.argmax()) + 1 for one in luck)
        totals = (float(worse[counts[0] - 1]), float(better[counts[1] - 1]))
        failures += ArmTotals(0, counts, counts, totals, totals).bound(0.05) < 0.1
    assert failures <= 5


def test_rewards_that_are_awaited_cannot_make_an_arm_look_good():
    def gap(pulls):
        return ArmTotals(0, pulls, (200, 200), (160.0, 20.0), (160.0, 20.0)).bound(0.05)

    assert gap((200, 200)) == 0
    assert min(gap((4000, 200)), gap((200, 4000))) > 0


def test_misuse_is_refused():
    bandit = Bandit(ADS)
    bandit.reward(choice := bandit.choose(), 1)
    for misuse, message in [
        (lambda: bandit.reward(choice, 1), "awaits no reward"),
        (lambda: bandit.reward(bandit.choose(), 2), "from 0 to 1"),
        (lambda: bandit.reward(bandit.choose(), float("nan")), "from 0 to 1"),
        (lambda: bandit.choose({"device": "desk"}), "every step"),
        (lambda: Bandit(["a", "a"]), "two or more"),
        (lambda: Bandit(ADS, epsilon=0.1).choose({"device": "desk"}), "without a context"),
        (lambda: Bandit(ADS).choose({"reward": 1}), "Rename"),
        (lambda: [b.choose({"id": str(n)}) for b in [Bandit(ADS)] for n in range(300)], "past 256"),
    ]:
        with pytest.raises(paclearn.InputError, match=message):
            misuse()


def test_a_pipe_takes_up_where_it_left_off(tmp_path, monkeypatch, capsys):
    state, log = shutil.copy(GOLDEN, tmp_path), tmp_path / "log.csv"
    offered = Bandit.load(state).awaiting[0].arm
    for lines, status in ((b"1\n0\n", 1), (b"0.5\nclick\n", 2)):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
        assert main(["bandit", "run", "--state", state, "--log", str(log)]) == status
    arms = capsys.readouterr().out.split()
    assert (arms[0], arms[2]) == (offered, arms[3])
    assert pl.read_csv(log)[60:]["reward"].to_list() == [1, 0, 0.5, None]
    assert main(["bandit", "run", "--state", state, "--epsilon", "0.3"]) == 2


def test_a_table_is_shuffled_and_never_replayed(tmp_path, capsys):
    first = np.arange(2000) < 600
    pl.DataFrame({"early": 1 * first, "late": 1 * ~first}).write_csv(file := tmp_path / "a.csv")
    assert main(["bandit", "replay", str(file), "--epsilon", "0.05", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["best"] == "late"
    for _ in range(2):
        main(["bandit", "replay", str(file), "--state", str(tmp_path / "state.json"), "--json"])
        assert json.loads(capsys.readouterr().out)["rounds"] == 2000


def true_rate(model):
    ads = model.predict({"device": [*CLICK_RATES]})
    return np.mean([CLICK_RATES[d][ADS.index(ad)] for d, ad in zip(CLICK_RATES, ads, strict=True)])


def test_the_policy_bound_holds_on_adaptive_logs():
    models = [paclearn.bandit(click_log(3000, seed)) for seed in range(60)]
    bounds = np.array([model.certificate.bound for model in models])
    truths = np.array([true_rate(model) for model in models])
    assert np.sum(bounds > truths) <= 6
    assert truths.mean() > 0.34
    assert bounds.mean() > truths.mean() - 0.06
    assert "device is" in models[0].text


def test_the_policy_and_its_cap_come_from_the_first_half_alone():
    log = click_log(4000, 0).with_row_index("step")
    late = pl.col("step") >= 2000
    changed = log.with_columns(click=pl.when(late).then(0).otherwise("click"))
    first, second = paclearn.bandit(log), paclearn.bandit(changed.reverse())
    assert (first.hypothesis, first.loss) == (second.hypothesis, second.loss)
    assert second.certificate.bound == 0
    assert paclearn.bandit(log, max_weight=2).certificate.bound < first.certificate.bound
    assert paclearn.bandit(log, tried=10).certificate.delta == pytest.approx(0.005)


def test_a_bandits_own_log_teaches_a_policy():
    model = paclearn.bandit(play(Bandit(ADS), range(3000)).log())
    assert model.text == "Always choose action = red"
    assert 0.25 < model.certificate.bound < 0.3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.sort("click"), "sorted by click"),
        (lambda log: log.with_columns(pl.col("propensity") / 3), "propensities are wrong"),
        (lambda log: log.with_columns(propensity=0), "above 0"),
        (lambda log: log.with_columns(pl.col("click") * 5), "from 0 to 1"),
        (lambda log: log.drop("propensity"), "propensity"),
    ],
)
def test_bad_logs_are_refused(change, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.bandit(change(click_log(2000, 0)))


def test_a_saved_policy_is_not_certified_on_impossible_rewards():
    model = paclearn.bandit(click_log(2000, 0))
    with pytest.raises(paclearn.InputError, match="from 0 to 1"):
        paclearn.certify(click_log(2000, 1).with_columns(pl.col("click") * 5), model=model)


def test_percentages_are_read_as_fractions():
    log = click_log(2000, 0).with_columns(pl.col("propensity").round(3), pl.col("click") / 2)
    written = log.with_columns((pl.col("propensity", "click") * 100).round(1).cast(str) + "%")
    plain, signed = (paclearn.bandit(rows).certificate.bound for rows in (log, written))
    assert 0 < signed == pytest.approx(plain)


def test_a_context_may_be_empty():
    bandit = Bandit(ADS)
    assert bandit.log().is_empty()
    bandit.reward(bandit.choose({}), 1)
    assert bandit.log().shape == (1, 4)


def test_fifty_clicks_support_no_claim(public_data):
    assert "too thin" in str(paclearn.bandit(public_data / "open-bandit" / "men-random.csv"))
