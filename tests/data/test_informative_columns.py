"""Times, numbers with remarks, zones and text in any script keep what they say."""

from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from hetk_cli import KernelRidge, load_model, read_table, save_model
from hetk_cli.data.columns.text import reads_as_text
from hetk_cli.errors import DataWarning, InputError

FIT = "fit t.csv --target y --out m.hetk --model"


def column(cells):
    return pd.DataFrame({"c": cells, "z": 1.5}).to_csv(index=False)


def predicted(hetk, frame):
    frame.to_csv("new.csv", index=False)
    said = hetk("predict m.hetk new.csv --out p.csv").stderr
    return pd.read_csv("p.csv").prediction.to_numpy(), said


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["07:35", "7:05", "23:59", "NA"], [455, 425, 1439, np.nan]),
        (["07:35:30", "00:00", "12:00:00.6"], [455.5, 0, 720.01]),
        (["7:35 PM", "12:10 am", "12:10\u202fp.m.", "9pm"], [1175, 10, 730, 1260]),
        (["9h", "7h35", "14h05"], [540, 455, 845]),
        (["36:00", "120:30", "-0:45"], [2160, 7230, -45]),
        (["59:30", "1:02:30", "48:00"], [59.5, 62.5, 48]),
        (["1:30.6", "2:00.0", "0:45.0"], [1.51, 2, 0.75]),
        (["1h 30m", "45 min", "2 hours", "1d 1h"], [90, 45, 120, 1500]),
        (["1 hour and 5 minutes", "2 hours and 1 minute", "0 hours and 9 minutes"], [65, 121, 9]),
        (["1h 30m", "2h 5m", "0h 10m"], [90, 125, 10]),
        (["PT1H30M", "PT45M", "P1DT30S"], [90, 45, 1440.5]),
        (["0 days 01:00:00", "2 days, 0:30:00", "-1 days +23:00:00"], [60, 2910, -60]),
        (["3:45", "12:30", "1:02:30"], [3.75, 12.5, 62.5]),
        (["07:35", "23:10", "00:00:00"], [455, 1390, 0]),
        (["07:35:00Z", "08:00:00+02:00", "09:00:00 UTC"], [455, 480, 540]),
        (["07:35:00-07", "8:00 PM EST", "noon", "09:00 hrs"], [455, 1200, 720, 540]),
        (["1.02:00:00", "2-00:30:00", "00:00:01,2"], [1560, 2910, 0.02]),
        (["7.35pm", "9.05 Uhr", "7時35分"], [1175, 545, 455]),
        (["600ms", "1.2s", "2 min", "0"], [0.01, 0.02, 2, 0]),
        (["1 week", "6 months", "2 years"], [10_080, 262_980, 1_051_920]),
    ],
)
def test_times_and_durations_are_seconds(read, cells, minutes):
    np.testing.assert_allclose(read(column(cells)).c / 60, minutes)


def test_stored_times_are_seconds_too(read, tmp_path):
    lengths = [timedelta(minutes=m) for m in (90, 15, 3000)]
    frame = pd.DataFrame({"at": [time(7, 30), time(0), time(18)], "took": lengths})
    frame.to_parquet(tmp_path / "t.parquet")
    hours = read(tmp_path / "t.parquet") / 3600
    assert hours.to_numpy().T.tolist() == [[7.5, 0, 18], [1.5, 0.25, 50]]


@pytest.mark.parametrize(
    "cells",
    [
        *(["2:1", "0:0", "3:2"], ["5m", "12m", "7m"], ["1990s", "2000s", "1980s"], [*"PTD"]),
        *(["1D", "1W", "1M"], ["P1D", "P1W", "P1M"], ["8M", "9W", "10M"]),
    ],
)
def test_what_only_resembles_a_time_stays_as_it_is(read, cells):
    assert read(column(cells)).c.tolist() == cells


def test_a_model_reads_new_times_as_it_read_the_old(hetk):
    minutes = np.arange(30, 90)
    times = [f"{m}:00" if m < 60 else f"1:{m - 60:02}:00" for m in minutes]
    table = pd.DataFrame({"took": times, "y": minutes})
    table.to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge")
    answers = predicted(hetk, table)[0]
    assert r2_score(minutes, answers) > 0.95
    np.testing.assert_allclose(predicted(hetk, table[:3])[0], answers[:3])
    model = load_model("m.hetk")
    with pytest.warns(DataWarning, match="m:ss"):
        np.testing.assert_allclose(model.predict(read_table("t.csv")), answers)
    np.testing.assert_allclose(model.predict({"took": "30:00"}), answers[0])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("<20", 20), ("> 300", 300), ("≤0.5", 0.5), ("41.5 approx", 41.5), ("~7", 7)],
        *[("ca. 12", 12), ("100+", 100), ("3.2*", 3.2), ("8 (est)", 8), ("less than -2", -2)],
        *[("4.5 ± 0.2", 4.5), ("45+/-2", 45), ("6.1[3]", 6.1), ("12 (3.5%)", 12)],
    ],
)
def test_a_remark_leaves_its_number(read, cell, value):
    assert read(column([cell, *np.arange(20) + 0.5])).c[0] == value


def test_remarks_may_be_many_and_follow_the_decimal_mark(read):
    cells = [*["<0,5"] * 30, *(f"{k},25" for k in range(20))]
    assert read(column(cells)).c[[0, 30]].tolist() == [0.5, 0.25]


@pytest.mark.parametrize("cell", ["1.5k", "12 kg", "10-20", "c12", "3 min"])
def test_a_word_that_may_change_the_scale_is_not_dropped(read, cell):
    with pytest.raises(InputError, match="row 2"):
        read(column([cell, *np.arange(20) + 0.5]))


def test_a_bound_is_not_taken_for_a_target(read):
    with pytest.raises(InputError, match="'<20' is not a finite number"):
        read(column(["<20", *np.arange(20) + 0.5]), target="c")


def test_remarks_that_only_new_rows_have_draw_a_warning(hetk):
    pd.DataFrame({"x": np.arange(40) + 0.5, "y": np.arange(40)}).to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge")
    answers, said = predicted(hetk, pd.DataFrame({"x": ["<20", "20"]}))
    assert answers[0] == answers[1] and "remarks beside numbers in 1 row" in said


def test_numbers_that_all_have_a_margin_can_be_kept(read):
    assert read(column(["4.5 ± 0.2", "7 ± 1"]), numeric=["c"]).c.tolist() == [4.5, 7]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024年3月5日", "2024-03-05"),
        ("2024년 3월 5일 08:30", "2024-03-05 08:30"),
        ("05/Mar/2024:08:30:00 +0100", "2024-03-05 07:30"),
        ("2024-03-05 08:30:00,250", "2024-03-05 08:30:00.25"),
        ("March 5, 2024 at 8:30 p.m.", "2024-03-05 20:30"),
        ("2024-03-05 08:30 PST", "2024-03-05 08:30"),
        ("2024-03-05 08:30:00 -0800 PST", "2024-03-05 16:30"),
        ("2024-03-05T08:30+01:00[Europe/Paris]", "2024-03-05 07:30"),
        ("Tue Mar 05 2024 08:30:00 GMT+0100 (Central European Time)", "2024-03-05 07:30"),
    ],
)
def test_moments_as_programs_write_them(read, cell, moment):
    assert read(column([cell] * 2)).c.dt.tz_localize(None)[0] == pd.Timestamp(moment)


@pytest.mark.parametrize(
    ("every", "layout"),
    [
        *[("M", each) for each in ("%Y-%m", "%m/%Y", "%YM%m", "%b-%Y", "%B %Y", "%Y %b")],
        *[("Q", "%YQ%q"), ("Q", "Q%q %Y")],
    ],
)
def test_a_period_is_its_first_day(read, every, layout):
    periods = pd.period_range("2019-01", periods=120, freq=every)
    assert read(column(periods.strftime(layout))).c.tolist() == periods.start_time.tolist()


def test_a_week_is_its_monday(read):
    mondays = pd.date_range("2018-12-31", periods=120, freq="7D")
    assert read(column(mondays.strftime("%G-W%V"))).c.tolist() == mondays.tolist()


MONTHS = pd.period_range("2019-01", periods=60, freq="M").astype(str).tolist()


@pytest.mark.parametrize(
    "cells",
    [MONTHS[:12], [*MONTHS, "never"], [f"{2000 + k}-{k + 1:02}" for k in range(14)]],
    ids=["few", "beside a word", "seasons"],
)
def test_periods_that_may_be_codes_stay_as_they_are(read, cells):
    assert read(column(cells)).c.tolist() == cells


def test_a_trend_goes_on_past_the_last_month(hetk):
    table = pd.DataFrame({"month": np.repeat(MONTHS, 4), "y": np.repeat(np.arange(60.0), 4)})
    table.y += np.random.default_rng(0).normal(0, 0.5, len(table))
    table[:192].to_csv("t.csv", index=False)
    hetk(f"{FIT} auto --time month")
    assert r2_score(table.y[192:], predicted(hetk, table[192:])[0]) > 0.9


def test_a_model_that_has_months_as_levels_takes_them_from_read_table(hetk):
    (table := pd.DataFrame({"month": MONTHS, "y": np.arange(60) + 0.5})).to_csv(
        "t.csv", index=False
    )
    hetk(f"{FIT} ridge --categorical month --keep-rows")  # as the first releases stored them
    wanted = predicted(hetk, table)[0]
    np.testing.assert_allclose(load_model("m.hetk").predict(read_table("t.csv")), wanted)
    model = KernelRidge(categorical=["month"]).fit(table[["month"]], table.y)
    np.testing.assert_allclose(model.predict(read_table("t.csv")), model.predict(table))


def hourly(zone):
    hours = np.random.default_rng(0).integers(0, 24 * 360, 60)
    local = pd.Timestamp("2023-01-01 12:00") + pd.to_timedelta(hours, "h")
    local = local[~local.month.isin([3, 11])]  # in which the clocks change
    return pd.DataFrame({"when": local.tz_localize(zone), "y": local.day_of_year + 0.5})


@pytest.mark.parametrize(("old", "new"), [("America/Denver", None), (None, "America/Denver")])
def test_a_zone_on_one_side_only_keeps_the_hour_and_warns(hetk, old, new):
    hourly(old).to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge")
    wanted, said = predicted(hetk, hourly(old))
    assert "zone" not in said
    np.testing.assert_allclose(load_model("m.hetk").predict(read_table("new.csv")), wanted)
    answers, said = predicted(hetk, hourly(new))
    assert "time zone" in said
    np.testing.assert_allclose(answers, wanted, rtol=1e-12)

    model = KernelRidge().fit(hourly(old)[["when"]], hourly(old).y)
    wanted = model.predict(hourly(old))
    for rows in hourly(new), {"when": hourly(new).when[0].to_pydatetime()}:
        with pytest.warns(DataWarning, match="time zone"):
            answers = model.predict(rows)
        np.testing.assert_allclose(answers, wanted[: len(answers)], rtol=1e-12)


def test_one_instant_in_two_zones_gets_one_answer(hetk):
    (table := hourly("America/Denver")).to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge")
    answers, said = predicted(hetk, table.assign(when=table.when.dt.tz_convert("Asia/Tokyo")))
    assert "zone" not in said and (answers == predicted(hetk, table)[0]).all()


@pytest.mark.parametrize(
    "words", ["बड़ा नया काला छोटा मीठा", "ดี ใหม่ เก่า สูง ต่ำ", "நீ பூ தீ கை மை", "😀 🎉 🔥 👎 💔"]
)
def test_words_in_any_script_are_text(words):
    words = words.split()
    assert reads_as_text([f"{a} {b} {c}" for a in words for b in words for c in words])


def test_text_is_learnt_and_called_text(hetk):
    words = np.array("काला केला कोला कीला मीठा मोठा नया नयी".split())  # noqa: SIM905
    chosen = np.random.default_rng(0).permutation(list(np.ndindex(8, 8, 8)))  # each occurs once
    table = pd.DataFrame({"item": [*map(" ".join, words[chosen])], "y": (chosen % 2).sum(1) + 0.5})
    table[:450].to_csv("t.csv", index=False)
    assert "row id" not in hetk(f"{FIT} auto --task regression").stderr
    answers, said = predicted(hetk, table[450:])
    assert r2_score(table.y[450:], answers) > 0.9 and "match no row" not in said
    for name in "t.csv", "m.hetk":
        assert "\nitem text " in "\n".join(
            " ".join(line.split()) for line in hetk(f"inspect {name}").stdout.splitlines()
        )


def test_a_date_for_no_end_can_be_explained(hetk):
    ends = [datetime(9999, 12, 31) if k % 3 else datetime(2020, 1, 1 + k // 3) for k in range(60)]
    rows = {"end": [str(each.date()) for each in ends], "y": [e.year > 3000 for e in ends]}
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge --date end --keep-rows")
    hetk("explain m.hetk t.csv --row 1 --out why")
    assert "9999-12-31" in next(Path("why").glob("*.html")).read_text()


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("cell", ["Köln", "é", "×÷¤§¶¬±°", "<meta charset=koi8-r> é"])
def test_the_letters_do_not_sway_the_character_set(read, charset, cell):
    assert read(f"BM,z\n{cell},1\n{cell},2\n".encode(charset)).BM[0] == cell


def test_a_stray_byte_in_utf8_draws_the_notice_and_the_flag_finds_it(read, caplog):
    caplog.set_level("INFO", "hetk_cli")
    read(content := "town,y\nKöln,a\n".encode() + b"Caf\xe9,b\n")
    assert "--charset" in caplog.text
    with pytest.raises(InputError, match=r"Caf\\xe9"):
        read(content, charset="utf-8")


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["<20", *np.arange(20) + 0.5], "only the number counts"),
        (["3:45", "12:30", "1:02:30"], "12:30 is read as m:ss"),
    ],
)
def test_read_table_warns_of_a_doubtful_reading(tmp_path, cells, doubt):
    (tmp_path / "t.csv").write_text(column(cells))
    with pytest.warns(DataWarning, match=doubt):
        read_table(tmp_path / "t.csv")


def test_a_lone_zone_among_plain_times_moves_no_time(tmp_path):
    cells = ["2023-01-01 08:00", "2023-01-02 08:00", "2023-01-03 08:00-07:00"]
    (tmp_path / "t.csv").write_text(column(cells))
    with pytest.warns(DataWarning, match="it is ignored"):
        assert read_table(tmp_path / "t.csv").c.dt.hour.tolist() == [8, 8, 8]


@pytest.mark.parametrize("cell", ["1.5k", "ERR-404"])
def test_the_advice_never_drops_a_word_that_changes_the_scale(read, cell):
    with pytest.raises(InputError, match=f"with --missing {cell}"):
        read(column([cell, *np.arange(100, 900, 40) + 0.5]))


def test_remarks_beside_other_words_do_not_get_a_column_refused(read):
    assert read(column(["<18", ">80", "90+", "unknown", *range(18, 60)])).c.dtype == "category"


def test_a_unit_that_training_lacked_draws_a_warning(hetk):
    table = pd.DataFrame({"x": [f"{k} kg" for k in range(40)], "y": np.arange(40)})
    table.to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge --numeric x")
    assert "words" not in predicted(hetk, table)[1]
    assert "such as '20 lb'" in predicted(hetk, pd.DataFrame({"x": ["3 kg", "20 lb"]}))[1]


def test_times_pass_between_python_and_the_commands(hetk):
    table = pd.DataFrame({"at": [f"{k:02}:30" for k in range(24)], "y": np.arange(24) + 0.5})
    table.to_csv("t.csv", index=False)
    hetk(f"{FIT} ridge --categorical at --keep-rows")  # as the first releases stored them
    wanted = predicted(hetk, table)[0]
    np.testing.assert_allclose(load_model("m.hetk").predict(read_table("t.csv")), wanted)

    model = KernelRidge().fit(read_table("t.csv")[["at"]], table.y)
    save_model(model, "m.hetk")
    answers, said = predicted(hetk, table)
    assert "in seconds" in said
    np.testing.assert_allclose(answers, model.predict(read_table("t.csv")))


def test_a_model_trained_on_utf16_reads_such_a_file_and_a_plain_one(hetk):
    table = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) + 0.5})
    table.to_csv("t.csv", index=False, encoding="utf-16-le")
    hetk(f"{FIT} ridge --charset utf-16-le")
    hetk("predict m.hetk t.csv --out same.csv")
    assert r2_score(table.y, pd.read_csv("same.csv").prediction) > 0.9
    assert r2_score(table.y, predicted(hetk, table)[0]) > 0.9
