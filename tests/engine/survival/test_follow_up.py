import numpy as np
import pandas as pd
import pytest

from engine.design.follow_up import concordance, event_choices, find_endpoints, read_event, read_time
from engine.errors import InputError

NAMES = [f"P{number}" for number in range(12)]
TIMES = np.arange(12) * 7.5 + 1
EVENTS = np.array([1, 0, 0] * 4)


def coded(event, censored, heading="status"):
    return pd.Series(np.where(EVENTS, event, censored), NAMES, name=heading)


@pytest.mark.parametrize(
    "column",
    [
        coded("1:DECEASED", "0:LIVING"),
        coded("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        coded("Dead", "alive"),
        coded("Recurred/Progressed", "DiseaseFree"),
        coded("relapse", "no relapse"),
        coded("Event", "event-free"),
        coded("uncensored", "censored", "censoring"),
        coded("DOD", "NED"),
        coded("Yes", "No", "death"),
        coded(1.0, 0.0),
        coded("1.0", "0.0"),
        coded(True, False),
        coded("0", "1", "status (0=dead, 1=alive)"),
        coded("0", "1", "Status (dead=0, alive=1)"),
        coded("0", "1", "Status [1 alive; 0 dead]"),
        coded("1", "0", "Disease-free survival status"),
        coded("2", "1", "status (1 = censored, 2 = dead)"),
    ],
    ids=lambda column: f"{column.name} {column.iloc[0]}",
)
def test_plain_events_are_read_without_a_question(column):
    assert event_choices(column) == []
    assert read_event(column).tolist() == EVENTS.tolist()


@pytest.mark.parametrize(
    ("column", "choices"),
    [
        (coded("2", "1"), ["2", "1"]),
        (coded("0", "1", "censored"), ["0", "1"]),
        (coded("no", "yes", "alive"), ["no", "yes"]),
        (coded("no", "yes", "Relapse free"), ["no", "yes"]),
        (coded("0", "1", "Event-free"), ["0", "1"]),
        (coded("0", "1", "5-year survival"), ["0", "1"]),
        (coded("alive with relapse", "alive"), ["alive with relapse", "alive"]),
    ],
)
def test_other_codes_are_asked_about_with_the_likeliest_first(column, choices):
    assert event_choices(column) == choices
    with pytest.raises(InputError, match="which value"):
        read_event(column)
    assert read_event(column, choices[0]).tolist() == EVENTS.tolist()


@pytest.mark.parametrize(
    ("column", "slip", "answer"),
    [
        (coded("dead", "alive"), "daed", ""),
        (coded("1", "0"), "9", ""),
        (coded("2", "1"), "7", "2"),
        (coded("2", "1"), "0", "2"),
    ],
)
def test_an_unknown_code_names_its_sample(column, slip, answer):
    with pytest.raises(InputError, match=f"P4.*{slip}"):
        read_event(column.mask(column.index == "P4", slip), answer)


def test_a_blank_or_unknown_cell_is_missing():
    column = coded("Dead", "Alive").mask(np.arange(12) == 1, "[Not Available]").mask(np.arange(12) == 2)
    assert read_event(column).isna().tolist() == [False, True, True] + [False] * 9


@pytest.mark.parametrize(
    ("time", "event", "unit"),
    [
        ("OS_MONTHS", "OS_STATUS", "months"),
        ("OS.time", "OS", ""),
        ("t.dmfs", "e.dmfs", ""),
        ("futime", "fustat", ""),
        ("time", "status", ""),
        ("Overall Survival (Months)", "Overall Survival Status", "months"),
        ("survival time (yrs):ch1", "vital status:ch1", "years"),
        ("follow-up days", "relapse", "days"),
        ("time_to_relapse_weeks", "relapse (1=yes, 0=no)", "weeks"),
        ("RFS", "RFS_event", ""),
        ("Time to relapse (yrs)", "Relapsed", "years"),
        ("Months of follow up", "Patient status", "months"),
        ("OS months", "Status (dead=1, alive=0)", "months"),
    ],
)
def test_an_endpoint_is_found_with_its_unit(time, event, unit):
    others = {"age (years)": TIMES + 20, "er status": EVENTS[::-1] * 1.0, "sex": ["f", "m"] * 6}
    sheet = pd.DataFrame(others | {time: TIMES, event: EVENTS.astype(str)}, NAMES)
    assert find_endpoints(sheet) == [(time, event)]
    assert read_time(sheet, time)[1] == unit


def test_several_endpoints_keep_their_own_times_and_the_fullest_leads():
    columns = {"DFS_MONTHS": np.r_[np.nan, TIMES[1:]], "DFS_STATUS": EVENTS, "OS_STATUS": EVENTS, "OS_MONTHS": TIMES}
    assert find_endpoints(pd.DataFrame(columns)) == [("OS_MONTHS", "OS_STATUS"), ("DFS_MONTHS", "DFS_STATUS")]


def test_an_endpoint_may_be_abbreviated_over_its_time_only():
    columns = {"PFS (months)": TIMES, "RFS": TIMES, "OS": TIMES, "Progressed": EVENTS, "Relapse": EVENTS}
    assert find_endpoints(pd.DataFrame(columns)) == [("PFS (months)", "Progressed"), ("RFS", "Relapse")]


@pytest.mark.parametrize(
    "columns", [{"time": [0.0, 6, 24] * 4, "status": EVENTS}, {"time": TIMES, "status": list("ab") * 6}]
)
def test_an_experiment_has_no_endpoint(columns):
    assert find_endpoints(pd.DataFrame(columns)) == []


def test_the_days_to_death_and_to_the_last_visit_are_one_time():
    days = {"days_to_death": np.where(EVENTS, TIMES, np.nan), "days_to_last_followup": np.where(EVENTS, 0, TIMES)}
    sheet = pd.DataFrame(days | {"vital_status": coded("Dead", "Alive")}, NAMES)
    (endpoint,) = find_endpoints(sheet)
    assert read_time(sheet, endpoint.time)[0].tolist() == TIMES.tolist()


def test_cells_may_carry_units_and_decimal_commas():
    times, unit = read_time(pd.DataFrame({"time": ["6 months", "1,5 years", "3 mo", None]}), "time")
    assert unit == "months"
    np.testing.assert_allclose(times, [6, 18, 3, np.nan])


@pytest.mark.parametrize(("cell", "fault"), [("-3", "negative"), ("soon", "not a number"), ("inf", "not a number")])
def test_an_impossible_time_names_its_sample(cell, fault):
    with pytest.raises(InputError, match=f"“b”.*{fault}"):
        read_time(pd.DataFrame({"time": ["4", cell]}, ["a", "b"]), "time")


def test_concordance_counts_ties_as_harrell_does():
    time, event = np.array([1, 2, 2, 2, 3]), np.array([1, 1, 1, 0, 0])
    assert concordance(time, event, np.array([5, 3, 1, 3, 2])) == (4 + 1.5) / 8
