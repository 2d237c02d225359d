"""collbench tune, on made-up runs."""

import json

import pytest
from made_up import launches, nccl_log

SIZES = [1 << power for power in range(10, 32, 2)]


@pytest.fixture
def tune(collbench):
    return lambda *arguments: json.loads(collbench("tune", *arguments, "--format", "json").out)


@pytest.fixture
def settings(write):
    """`quick` has the lower latency, and `wide` the higher bandwidth."""
    for name, start_us, rate in [("wide", 40, 2e5), ("quick", 10, 1e5), ("plain", 40, 1e5)]:
        for ranks in (4, 8):
            log = nccl_log(
                ranks=ranks,
                for_node=8,
                sizes=SIZES,
                time=lambda size, a=start_us, b=rate: a + size / b,
            )
            write(f"{name}/{ranks}.log", f"+ export NCCL_NET={name}\n{log}")
    return ["plain", "wide", "quick"]


def paths(ranking):
    return [setting["path"] for setting in ranking["settings"]]


def test_settings_are_ranked_and_each_size_has_its_winner(tune, collbench, settings):
    ranking = tune(*settings)
    assert paths(ranking) == ["quick", "wide", "plain"]
    assert ranking["settings"][0]["variables"] == {"NCCL_NET": "quick"}
    assert {(size["bytes"], size["winner"]) for size in ranking["sizes"]} == {
        (size, "quick" if size < 6e6 else "wide") for size in SIZES
    }
    table = collbench("tune", *settings).out
    assert table.startswith("The best setting for the 44 cases that all share is quick.")
    assert "1 GiB    #2 1.99x*  #2 1.99x*" in table
    assert {size["ranks"] for size in tune(*settings, "--ranks", "4")["sizes"]} == {4}


def test_a_model_weighs_the_sizes_as_predict_does(tune, collbench, settings):
    model = ["--model", "gpt2", "--shard", "ddp"]
    ranking = tune(*settings, *model)
    assert paths(ranking) == ["wide", "quick", "plain"]
    assert "no --ranks is given, so it is 8" in ranking["notes"]
    predicted = collbench("predict", "wide", *model, "--ranks", "8", "--format", "json").out
    assert ranking["settings"][0]["step_us"] == json.loads(predicted)["benchmarks"][0]["real_time"]


def test_a_setting_with_wrong_data_comes_last_and_wins_nothing(tune, write, settings):
    write("quick/16.log", nccl_log(ranks=16, wrong=("0", "7")))
    ranking = tune(*settings, "--ranks", "8")
    assert paths(ranking) == ["wide", "plain", "quick"]
    assert len(ranking["settings"][-1]["failed"]) == 3
    assert ranking["settings"][-1]["wins"] == 0
    assert ranking["verdict"].endswith("Ranked last, for a failed case: #3.")


def test_a_lead_counts_only_beyond_the_noise_between_launches(tune, write):
    for name, time in [("a", 100), ("b", 100.2), ("c", 110)]:
        launches(write, name, {"x": time, "y": 2 * time} | ({"z": 1} if name == "b" else {}))
    ranking = tune("c", "b", "a")
    assert [
        (each["path"], each["within_noise_of_best"], each["missing"])
        for each in ranking["settings"]
    ] == [("a", False, 1), ("b", True, 0), ("c", False, 1)]
    assert ranking["settings"][2]["ratio_to_best"] == pytest.approx(1.1)
    assert "could explain its lead over #2." in ranking["verdict"]


def test_a_table_that_was_cut_out_of_a_log_beside_it_is_passed_over(
    tune, write, settings, tmp_path
):
    log = (tmp_path / "wide/8.log").read_text()
    write("wide/8.txt", log[log.index("#  size") :])
    ranking = tune(*settings)
    assert (
        "'wide/8.txt': a file is passed over: it repeats the table of another log"
        in ranking["warnings"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wide", "two settings or more"),
        ("wide quick --ranks 5", "measured on 5 ranks; give --ranks one of: 4, 8"),
        ("wide quick --shard ddp", "--model"),
        ("wide nowhere", "nowhere"),
    ],
)
def test_refusals(collbench, settings, arguments, message):
    collbench("tune", *arguments.split(), status=2).expect_error(message)
