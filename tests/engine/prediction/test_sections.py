from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import Analysis, Design, ExpressionData, Predictor, Settings, load_dataset, open_model, save_model
from engine.analysis.prediction import privacy_note
from engine.analysis.studies import ALL_OTHERS
from engine.prediction.alignment import pooled_logs
from engine.prediction.choices import NO_LABELS, OTHER_CLASS, PredictionChoices
from engine.prediction.guards import OtherStudyError
from engine.prediction.matching import content_id

from .studies import NEW, TRUTH, X, Y, as_counts, draw, elsewhere


def data(values, name="new", **annotations):
    values = values.add_prefix(f"{name} ", axis=0)
    samples = pd.DataFrame(annotations, values.index, dtype="str")
    return ExpressionData(
        values, samples, pd.DataFrame(index=values.columns), name, label=next(iter(annotations), None)
    )


HOME = data(X, "home", kind=Y)


def choosing(**choices):
    return Settings(prediction=PredictionChoices(**choices))


def test_every_page_and_the_file_hold_one_model():
    leukemia = load_dataset("leukemia")
    settings = choosing(threshold=0.8).tuned("predict", method="signature")
    analysis = Analysis(leukemia, settings, other_studies=(replace(leukemia, name="again"),))
    calls, opened = analysis.prediction.calls(), open_model(analysis.prediction.model_file())
    words = analysis.prediction.description(), analysis.signature.description(), analysis.studies.external()[0].sentence
    assert all(opened.fingerprint in own for own in words)
    assert "72 samples" in words[0] and "probability of 80%" in words[1]
    by_formula = analysis.signature.sample_table()["Call"]
    assert list(by_formula[calls.rows.index]) == list(calls.rows["nearest"]) and "S67" in calls.rows.index
    assert list(by_formula) == list(opened.predict(leukemia)["nearest"])
    assert "right" not in calls.verdict and "trained on its 34 samples too" in calls.cautions[0]


def test_a_fingerprint_follows_the_model_and_nothing_else():
    def fingerprint(settings=Settings(), study=HOME):  # noqa: B008
        return Analysis(study, settings.with_design(without_classes=("c",))).prediction.predictor().fingerprint

    assert fingerprint() == fingerprint(Settings().with_design(folds=3), replace(HOME, name="renamed"))
    others = (
        choosing(threshold=0.3),
        Settings().tuned("predict", method="svm"),
        Settings().with_design(without_samples=("home s0",)),
    )
    assert len({fingerprint(), *map(fingerprint, others)}) == 4


def test_the_positive_class_is_the_one_that_is_not_the_reference():
    study = data(X[:24], kind=Y[:24])
    for reference, positive in ("ab", "ba"):
        analysis = Analysis(study, Settings().with_design(reference=reference))
        assert analysis.performance.positive == analysis.signature.rule.classes[0] == positive
        assert f"It calls {positive} from" in analysis.prediction.description()


def test_the_chosen_test_cohort_is_called_and_never_trained_on():
    sites = data(X, "home", kind=Y, place=np.resize(["x", "y", "z"], len(X)))
    settings = Settings(design=Design("kind", scheme="cohort", column="place", test="y"))
    assert list(Analysis(sites, settings).prediction.calls().rows.index) == list(sites.samples.index[1::3])
    assert sum(Analysis(sites, settings, data(NEW)).prediction.predictor().provenance.class_sizes) == 24


@pytest.mark.parametrize(
    ("annotations", "scored"),
    [
        ({}, ""),
        ({"kind": ["unknown"] * 18}, ""),
        ({"batch": ["1", "2"] * 9}, ""),
        ({"batch": ["a", "b"] * 9}, ""),
        ({"kind": ["A"] * 18}, "6 right, 12 wrong"),
        ({"site": ["1", "2"] * 9, "diagnosis": np.char.upper(TRUTH)}, "“diagnosis”: 18 right, 0 wrong"),
    ],
)
def test_calls_are_scored_only_against_the_models_classes(annotations, scored):
    verdict = Analysis(HOME, new_samples=data(NEW, **annotations)).prediction.calls().verdict
    assert scored in verdict and ("right" in verdict) == bool(scored) and "another class" not in verdict


@pytest.mark.parametrize(
    ("new", "choices", "note"),
    [
        (X.iloc[::-1], {}, "These are training samples"),
        (pd.concat([NEW, X[20:21]]), {}, "a copy of “new s20”"),
        (NEW.iloc[:, :-25], {}, "25 of the model's 600 genes were missing"),
        (elsewhere(NEW).iloc[:, ::2], {"align": True}, "depends on the rest of the cohort.* 300 genes matched"),
        (elsewhere(NEW).iloc[:, ::2], {"align": True}, "300 of the model's 600 genes were missing"),
        (NEW, {"align": True}, "needed no alignment"),
        (draw("d", 12, seed=1)[0], {}, "untypical as a whole"),
        (elsewhere(NEW)[:4], {"anchors": ("new s0=a", "gone=b")}, "by 1 sample of known class"),
    ],
)
def test_what_a_reader_must_know_is_said(new, choices, note):
    calls = Analysis(HOME, choosing(**choices), data(new)).prediction.calls()
    assert pd.Series(" ".join(calls.notes + calls.cautions)).str.contains(note).all()


def test_the_model_file_carries_the_threshold_and_gives_the_pages_calls():
    (values, y), new = draw("ab", 15, signal=0.6), data(draw("ab", 20, signal=0.6, seed=1)[0])
    plain, strict = (
        Analysis(data(values, kind=y), settings, new).prediction
        for settings in (Settings(), choosing(threshold=0.9, positive="a").tuned("predict", strictness=0.2))
    )
    from_file = Analysis(HOME, new_samples=new, opened_model=open_model(strict.model_file())).prediction
    pd.testing.assert_frame_equal(from_file.calls().rows, strict.calls().rows)
    assert (strict.calls().rows["nearest"] == "a").sum() < (plain.calls().rows["nearest"] == "a").sum()
    assert "no sample's name or values" in privacy_note(plain.predictor())
    assert "holds values of training" in privacy_note(plain.predictor("1nn"))


def other_studies(labels=TRUTH):
    counts, truth = draw("abc", (14, 4, 6), seed=2)
    return data(2 ** elsewhere(NEW), "arrays", type=np.char.upper(labels)), data(as_counts(counts), "reads", kind=truth)


def test_studies_are_tested_on_each_other_only_once_alignment_is_asked_for():
    unasked = Analysis(HOME, other_studies=other_studies()).studies
    assert [bool(result.refusal) for result in unasked.external()] == [True, True]
    assert len(unasked.alignment_charts()) == 1
    section = Analysis(HOME, choosing(align_studies=True), other_studies=other_studies()).studies
    assert list(section.table().index) == ["home", "arrays", "reads", ALL_OTHERS]
    assert (section.table().to_numpy() > 0.85).all() and "share 600 genes" in section.genes.sentence
    assert "depends on the rest of its cohort" in section.external()[0].sentence
    assert len(section.alignment_charts()) == 2


def test_another_studys_roc_rests_on_the_probability_of_every_class():
    (values, y), (new, truth) = draw("abcde", 6, signal=1), draw("abcde", 4, signal=1, seed=1)
    (result,) = Analysis(data(values, "home", kind=y), other_studies=(data(new, kind=truth),)).studies.external()
    probabilities = np.exp(result.evaluation.scores)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(probabilities.max(axis=1), result.rows["confidence"])
    assert all(len(set(row)) == 5 for row in probabilities)


def test_a_signature_is_refused_where_only_the_other_genes_show_the_shift():
    settings = Settings().tuned("predict", method="signature")
    genes = Analysis(HOME, settings).prediction.predictor().genes
    shifted = data(elsewhere(NEW).assign(**NEW[genes]), kind=TRUTH)
    analysis = Analysis(HOME, settings, shifted, (shifted,))
    assert "shifted" in analysis.studies.external()[0].refusal
    with pytest.raises(OtherStudyError, match="shifted"):
        analysis.prediction.calls()
    with pytest.raises(OtherStudyError, match="shifted"):
        open_model(analysis.prediction.model_file()).predict(shifted.values[:1])
    for sound in (NEW, NEW[genes]):
        assert Analysis(HOME, settings, data(sound)).prediction.calls().rows["nearest"].tolist() == list(TRUTH)


def test_samples_that_two_studies_share_are_pointed_out():
    overlapping = data(pd.concat([NEW, X[-2:]]), kind=[*TRUTH, "c", "c"])
    assert (
        "a copy of “new s34” and “new s35”"
        in Analysis(HOME, other_studies=(overlapping,)).studies.external()[0].cautions[0]
    )


def test_test_labels_touch_neither_the_calls_nor_the_ranking():
    right, shuffled = (
        Analysis(HOME, choosing(align_studies=True), other_studies=other_studies(labels)[:1]).studies
        for labels in (TRUTH, np.random.default_rng(0).permutation(TRUTH))
    )
    pd.testing.assert_frame_equal(*(own.external()[0].rows.drop(columns="label") for own in (right, shuffled)))
    first, second = (own.ranking("home", "arrays").run() for own in (right, shuffled))
    pd.testing.assert_series_equal(first.iloc[:, 0], second.iloc[:, 0])
    assert first.iloc[:, 1].mean() > second.iloc[:, 1].mean() + 0.3


def test_classes_with_other_names_are_asked_about_and_never_guessed():
    analysis = Analysis(HOME, other_studies=(data(elsewhere(NEW), "far", group=np.repeat(["x=1", "y", "z"], 6)),))
    assert analysis.studies.external() == [] and "Which classes do “x=1”" in analysis.studies.problems[0]
    settings = choosing(align_studies=True, study_classes=("far=x=1=a", "far=y=b"))
    (result,) = replace(analysis, settings=settings).studies.external()
    assert len(result.rows) == 12 and result.accuracy == 1
    assert "Which class does “z” of far" in result.cautions[0] and "far has no sample of “c”" in result.cautions[1]


def test_studies_with_different_classes_are_pooled_by_those_that_they_share():
    studies = [draw(classes, 40, seed=seed) for seed, classes in enumerate(("ab", "ac"))]
    pooled = pooled_logs([(values.to_numpy() + 3 * n, y, "log") for n, (values, y) in enumerate(studies)])
    np.testing.assert_allclose(pooled[:40].mean(axis=0), pooled[80:120].mean(axis=0), atol=1e-4)


def test_validation_leads_with_the_locked_model_and_names_the_refit():
    settings = choosing(align_studies=True).tuned("predict", method="signature")
    final = Analysis(HOME, settings).prediction.predictor()
    other = data(elsewhere(NEW).drop(columns=final.genes[:2]), "other", kind=TRUTH)
    analysis = Analysis(HOME, settings, other, (other,))
    (locked,), (second,), refit = (
        analysis.studies.external(),
        analysis.studies.refits(),
        analysis.studies.refit("home", "other"),
    )
    assert (locked.fingerprint, locked.genes) == (final.fingerprint, 8)
    assert list(locked.rows["call"]) == list(final.predict(other, align=True, strictness=0)["call"])
    assert second.fingerprint == refit.fingerprint != final.fingerprint and "refit" in second.sentence
    assert (
        refit.genes.isin(other.values.columns).all() and open_model(save_model(refit)).fingerprint == refit.fingerprint
    )
    asked = replace(analysis, settings=settings.with_choices("prediction", refit=True, align=True))
    assert (
        refit.fingerprint in asked.prediction.description() and asked.studies.external()[0].accuracy == second.accuracy
    )


def test_a_cohort_whose_own_labels_show_one_class_is_not_aligned():
    new, truth = draw("a", 12, seed=1)
    with pytest.raises(OtherStudyError, match="labels under “kind” are all “a”"):
        Analysis(HOME, choosing(align=True), data(elsewhere(new), kind=truth)).prediction.calls()


def test_an_annotation_with_the_same_vague_labels_is_asked_about():
    status = {"a": "negative", "b": "positive"}
    home, truth = data(X[:24], "home", ER=[status[own] for own in Y[:24]]), [status[own] for own in TRUTH[:12]]
    new = data(NEW[:12], **{"HER2 status": ["positive", "negative"] * 6, "ER by IHC": truth})
    calls = Analysis(home, new_samples=new).prediction.calls()
    assert "right" not in calls.verdict and "“HER2 status” or “ER by IHC”" in calls.cautions[0]
    assert "“ER by IHC”: 12 right" in Analysis(home, choosing(new_column="ER by IHC"), new).prediction.calls().verdict
    assert not Analysis(home, choosing(new_column=NO_LABELS), new).prediction.calls().cautions


def test_a_label_spelt_otherwise_is_asked_about_before_it_counts():
    new = data(NEW, kind=np.where(TRUTH == "c", "Ewing", TRUTH))
    unasked, same, other = (
        Analysis(HOME, choosing(new_classes=answers), new).prediction.calls()
        for answers in ((), ("Ewing=c",), (f"Ewing={OTHER_CLASS}",))
    )
    assert "Which class does “Ewing”" in unasked.cautions[0] and unasked.verdict.endswith("12 right, 0 wrong.")
    assert "18 right" in same.verdict and "Of the 6 of another class" in other.verdict


def test_choices_belong_to_a_study_s_values_and_not_to_its_file_name():
    first, second = (data(values, "study", group=np.repeat(list("xyz"), 6)) for values in (NEW, NEW[::-1]))
    key = content_id(first)
    settings = choosing(study_classes=(f"{key}=x=a", f"{key}=y=b", f"{key}=z=c"), study_names=(f"{key}=Leeds",))
    (result,) = Analysis(HOME, settings, other_studies=(replace(first, name="renamed"),)).studies.external()
    assert (result.test, result.accuracy) == ("Leeds", 1)
    assert "Which classes do" in Analysis(HOME, settings, other_studies=(second,)).studies.problems[0]


def test_the_report_calls_each_of_many_studies_a_fixed_number_of_times(monkeypatch):
    others = tuple(
        data(draw("abc", 3, seed=seed)[0], f"s{seed}", kind=np.repeat(list("abc"), 3)) for seed in range(1, 7)
    )
    calls, predict = [], Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda *given, **options: calls.append(1) or predict(*given, **options))
    list(Analysis(HOME, other_studies=others).studies.chapter())
    assert len(calls) == len(others)


def test_gene_pairs_are_pooled_without_alignment():
    section = Analysis(HOME, Settings().tuned("predict", method="gene-pairs"), other_studies=other_studies()).studies
    assert min(section.locked("arrays").accuracy, section.test(ALL_OTHERS, "reads").accuracy) > 0.8


def test_studies_with_long_names_that_begin_alike_keep_their_columns():
    names = [f"Expression Project for Oncology, breast tumours, part {part}" for part in "AB"]
    others = tuple(replace(study, name=name) for study, name in zip(other_studies(), names, strict=True))
    section = Analysis(HOME, choosing(align_studies=True), other_studies=others).studies
    layout = section.table_chart()["layout"]
    assert list(section.table().columns) == ["home", *names] and layout["xaxis"]["ticktext"] == ["1", "2", "3"]
    assert [text[:2] for text in layout["yaxis"]["ticktext"]] == ["1.", "2.", "3.", "Al"]
