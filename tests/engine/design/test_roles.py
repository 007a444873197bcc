from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.traps import study
from engine import Analysis, Settings, load_dataset, read_expression, read_files
from engine.core.annotations import is_numeric, split_sides, with_types
from engine.design.name_parts import annotation
from engine.design.resolving import RoleChoices
from engine.design.roles import Roles, propose_roles

pytestmark = pytest.mark.filterwarnings("error")

PLACE = np.arange(24)
PAIR, BATCH, CLASS = PLACE // 2, PLACE // 12, np.array(["a", "b"])[PLACE % 2]


def samples(effect=None, names=None, labels=CLASS, **columns):
    """The samples that share a value of `effect` are alike."""
    rng = np.random.default_rng(0)
    values = rng.normal(8, 1, (24, 300)) + (0 if effect is None else rng.normal(0, 0.7, (24, 300))[effect])
    data = study(values, labels, **columns)
    index = data.samples.index if names is None else pd.Index(names)
    return replace(data, values=data.values.set_axis(index), samples=with_types(data.samples.set_axis(index), "class"))


def proposed(*arguments, **columns):
    return propose_roles(samples(*arguments, **columns), "class")


@pytest.mark.parametrize(
    "heading",
    [
        *("patient", "Patient ID", "donor_no", "subjectID", "individual:ch1", "case_id", "mouse", "SUBJID"),
        *("Factor Value[individual]", "submitted_subject_id", "patient_study_id", "cell_line"),
    ],
)
def test_a_subject_by_its_heading_even_in_numbers(heading):
    assert proposed(**{heading: PAIR + 1}) == Roles(subject=heading)


@pytest.mark.parametrize(
    "heading",
    [
        *("batch", "Seq.Batch", "Centre", "scanDate", "plate_id", "Hospital", "study", "SITEID", "SMGEBTCH"),
        *("library_prep", "RNA extraction round", "Project_ID", "instrument_model", "date of extraction"),
    ],
)
def test_a_batch_by_its_heading_even_in_numbers(heading):
    assert proposed(**{heading: BATCH}) == Roles(batch=heading)


@pytest.mark.parametrize(
    "heading",
    [
        *("tumor site", "date of birth", "patient age", "subtype", "tissue", "stage", "study day", "study drug"),
        *("days in hospital", "CT scan", "time series", "site of resection", "clinic visit", "sex of donor"),
    ],
)
def test_biology_is_no_batch(heading):
    roles = proposed(BATCH, **{heading: BATCH})
    assert (roles.batch, roles.subject) == ("", "")


def asked(roles):
    """Each question's field, with its likeliest answer."""
    return {question.field: next(iter(question.choices)) for question in roles.questions}


UNEVEN = (PLACE % 2 == 0) ^ (PLACE < 8)


@pytest.mark.parametrize("heading", ["V3", "Charge", "tissue"])
def test_under_other_headings_structure_decides_and_the_values_only_ask(heading):
    assert proposed(**{heading: PAIR}) == Roles(subject=heading)
    assert proposed(BATCH, **{heading: BATCH}) == Roles(covariates=(heading,))
    assert proposed(**{heading: BATCH}) == proposed(**{heading: UNEVEN}) == Roles()
    assert asked(proposed(UNEVEN.astype(int), **{heading: UNEVEN})) == {"batch": heading}


def test_a_subtype_under_a_bland_heading_is_no_batch():
    assert proposed(PLACE % 4, group=PLACE % 4) == Roles()


def test_cells_can_name_a_batch():
    assert proposed(x=[f"run_{number}" for number in BATCH]).batch == "x"


def test_scan_times_are_taken_by_the_day():
    data = samples(scanned=[f"2009-03-{1 + n // 8:02} 10:{n:02}:00" for n in PLACE])
    assert annotation(data, propose_roles(data, "class").batch).value_counts().tolist() == [8, 8, 8]


def test_two_batches_that_each_follow_the_class_are_crossed():
    centre, plate = BATCH, PLACE // 6 % 2
    data = samples(labels=np.where(3 * (centre + plate) > PLACE % 6, "a", "b"), centre=centre, plate=plate)
    assert propose_roles(data, "class").batch == "centre × plate"
    analysis = Analysis(data, Settings())
    assert analysis.cohort.role("batch").value_counts().tolist() == [6, 6, 6, 6]
    assert "centre × plate" in RoleChoices(data, analysis.cohort.design).sources


def test_a_batch_stands_among_many_samples_that_were_run_alone():
    assert proposed(run=np.where(PLACE < 14, PLACE // 7, PLACE)).batch == "run"


def test_of_two_batches_the_one_that_follows_the_class():
    assert proposed(batch=BATCH, site=np.where(PLACE < 4, "a", CLASS) == "a").batch == "site"


@pytest.mark.parametrize("heading", ["study", "cohort", "experiment", "site"])
def test_what_coincides_with_the_class_may_be_the_class_again(heading):
    columns = np.array(["obese", "lean"])[PLACE % 2]
    roles = proposed(**{heading: columns})
    assert not roles.batch and list(roles.questions[0].choices) == ["", heading]
    assert proposed(centre=columns) == Roles(batch="centre")


def test_kinds_of_donor_are_no_subjects():
    assert proposed(donor=np.array(["living", "deceased", "DCD"])[PLACE % 3]) == Roles()


@pytest.mark.parametrize("heading", ["study_id", "bio_rep", "Experiment"])
def test_samples_are_never_pooled_on_a_hint(heading):
    roles = proposed(PAIR, labels=CLASS[PAIR], **{heading: PAIR})
    assert not roles.subject and asked(roles) == {"subject": heading}


def test_a_second_factor_is_not_taken_for_related_samples():
    roles = proposed(PLACE // 6, time=[f"day {n // 6}" for n in PLACE])
    assert roles == Roles(covariates=("time",))


def test_names_of_several_forms_give_no_subjects(shared):
    files = [next(shared.glob(f"files/**/all_aml_{name}*")) for name in ("train.gct", "test.gct", "train.cls")]
    data = read_files(files)[0]
    assert propose_roles(data, data.label) == Roles(split="split")


@pytest.mark.parametrize("form", ["{0}{1}", "s{0}_{1}", "{1}-{0}", "lib_{0}_{1}.CEL.gz", "{1}{0}"])
def test_pairs_by_part_of_their_names(form):
    data = samples(PAIR, [form.format(pair + 1, "TN"[n % 2]) for n, pair in enumerate(PAIR)])
    assert annotation(data, propose_roles(data, "class").subject).factorize()[0].tolist() == PAIR.tolist()


def test_replicate_numbers_are_no_pairs_but_patient_numbers_are():
    assert proposed(None, [f"{label}_{pair + 1}" for label, pair in zip(CLASS, PAIR, strict=True)]) == Roles()
    assert proposed(None, [f"P{pair}_{label}" for label, pair in zip(CLASS, PAIR, strict=True)]).subject


def test_namesakes_in_two_files_are_no_pairs():
    names = [f"P{n % 12}" + " (2)" * (n >= 12) for n in range(24)]
    assert proposed(None, names, split=np.repeat(["train", "test"], 12)) == Roles(split="split")


def test_the_start_of_the_names_may_prompt_a_question():
    names = [f"{('oslo', 'bonn')[int(place)]}_{n}" for n, place in enumerate(UNEVEN)]
    assert asked(proposed(UNEVEN.astype(int), names)) == {"batch": "sample name (first part)"}


@pytest.mark.parametrize("columns", [["Individual"], ["title"], ["source_name_ch1"]])
def test_pairs_in_a_real_series(shared, columns):
    data = read_expression(shared / "files/expression/GSE14520-GPL571_series_matrix.txt.gz")
    data = replace(data, samples=data.samples[[data.label, *columns]])
    roles = propose_roles(data, data.label)
    sizes = annotation(data, roles.subject or asked(roles)["subject"]).value_counts()
    assert (sizes.max(), (sizes == 2).sum()) == (2, 19)


@pytest.mark.parametrize(
    ("heading", "words", "sides"),
    [
        ("Set", ["Training", "Test set"], ["train", "test"]),
        ("cohort", ["discovery", "validation"], ["train", "test"]),
        ("x", ["train", "val", "test"], ["train", "train", "test"]),
        ("x", ["Training Set (UK)", "External validation"], ["train", "test"]),
        ("partition", ["trn", "eval"], ["train", "test"]),
        ("held_out", ["no", "yes"], ["train", "test"]),
        ("is_test", ["False", "True"], ["train", "test"]),
        ("train", ["1", "0"], ["train", "test"]),
    ],
)
def test_a_split_in_any_words(heading, words, sides):
    data = samples(**{heading: np.repeat(words, 24 // len(words))})
    assert propose_roles(data, "class") == Roles(split=heading)
    assert split_sides(data.samples[heading]).tolist() == np.repeat(sides, 24 // len(words)).tolist()


def test_covariates_are_complete_and_vary_within_classes():
    assert proposed(age=PLACE + 40, sex=BATCH, gender=CLASS, bmi=[None, *PLACE[1:]]).covariates == ("age", "sex")


def test_a_sheet_that_is_added_to_a_named_set_gets_its_roles():
    data = samples(site=BATCH).with_roles({"class": "class"})
    assert propose_roles(data, "class") == Roles()
    added = replace(data, samples=data.samples.assign(patient=PAIR.astype(str), batch=(PLACE // 8).astype(str)))
    assert propose_roles(added, "class") == Roles(subject="patient", batch="batch")


@pytest.mark.parametrize("name", ["srbct", "leukemia", "brain"])
def test_no_subject_or_batch_is_made_up(name):
    roles = propose_roles(replace(load_dataset(name), roles={}), "class")
    assert (roles.subject, roles.batch) == ("", "") and "subject" not in asked(roles)


def test_measurements_are_numbers_even_on_few_samples_and_codes_are_not():
    sheet = {"age": [50, 61, 50, 61], "os_months": [3, 3, 9, 9], "patient": [1, 2, 3, 4], "grade": [1, 2, 1, 2]}
    assert [is_numeric(column) for _, column in with_types(pd.DataFrame(sheet).astype("str")).items()] == [1, 1, 0, 0]
