import io
import json
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from engine import METHODS, Analysis, ExpressionData, InputError, load_dataset, make_model
from engine.prediction.predictor import fit_predictor
from engine.storage.model_file import PARTS, _checksum, open_model, save_model

from .studies import NEW, X, Y, as_counts, draw

VERSION_1 = Path(__file__).parent / "version-1"


@pytest.fixture(scope="module")
def content():
    return save_model(fit_predictor(make_model("signature"), X, Y))


def members(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_manifest(content, edit, *, checksum=False):
    parts, result = members(content), io.BytesIO()
    edit(manifest := json.loads(parts["model.json"]))
    if checksum:
        arrays = {name: np.load(io.BytesIO(part)) for name, part in parts.items() if name != "model.json"}
        manifest["checksum"] = _checksum(manifest["predictor"], arrays)
    with ZipFile(result, "w") as archive:
        for name, part in (parts | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, part)
    return result.getvalue()


def holds_a_sample(content, values):
    """Whether any row of any array in the file follows one sample's departure from the mean."""
    arrays = [np.load(io.BytesIO(part)) for name, part in members(content).items() if name.endswith(".npy")]
    rows = np.vstack([own for own in arrays if own.shape[-1:] == values.shape[1:] and own.dtype.kind == "f"])
    rows = np.vstack([rows, rows - values.mean().to_numpy()])
    with np.errstate(all="ignore"):
        return np.nanmax(np.corrcoef(rows, values - values.mean())[: len(rows), len(rows) :]) > 0.9


@pytest.mark.parametrize("preset", ["recommended", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_an_opened_model_gives_the_same_calls_and_holds_samples_only_if_it_says_so(method, preset):
    fitted = fit_predictor(make_model(method, preset=preset), X, Y)
    opened = open_model(content := save_model(fitted))
    pd.testing.assert_frame_equal(opened.predict(NEW), fitted.predict(NEW), check_exact=True)
    assert opened.fingerprint == fitted.fingerprint
    np.testing.assert_array_equal(opened.distances(NEW), fitted.distances(NEW))
    assert opened.keeps_samples == fitted.keeps_samples
    assert method == "signature" or fitted.keeps_samples or not holds_a_sample(content, X)


def test_nearest_neighbours_keep_their_samples_and_say_so():
    fitted = fit_predictor(make_model("1nn", preset="paper"), X, Y)
    assert fitted.keeps_samples and holds_a_sample(save_model(fitted), X)


def test_a_file_does_not_grow_with_the_training_set():
    small, large = (len(save_model(fit_predictor(make_model("panel-ridge"), *draw("ab", n)))) for n in (10, 150))
    assert large < 1.1 * small


def test_counts_and_a_threshold_are_carried(tmp_path):
    values, y = draw("ab", 12, signal=0.8)
    fitted, new = (
        fit_predictor(make_model("panel-ridge"), as_counts(values), y).with_threshold(0.8, "a"),
        as_counts(NEW),
    )
    (path := tmp_path / "m.arraylab-model").write_bytes(save_model(fitted))
    assert (open_model(path).threshold, open_model(str(path)).positive) == (0.8, 0)
    pd.testing.assert_frame_equal(open_model(path).predict(new[:12]), fitted.predict(new[:12]))


def test_another_library_s_classifier_is_not_saved():
    with pytest.raises(InputError, match="only ArrayLab's own methods"):
        save_model(fit_predictor(LogisticRegression(), X, Y))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda manifest: manifest.update(version=3), "newer ArrayLab"),
        (lambda manifest: manifest.update(format="arraylab"), "not an ArrayLab model file"),
        (lambda manifest: manifest["predictor"].update(part="popen"), "does not know"),
        (lambda manifest: manifest["predictor"]["given"].pop("typicality"), "do not fit together"),
        (lambda manifest: manifest["check"].reverse(), "does not give the scores"),
    ],
)
def test_a_newer_or_edited_file_is_refused(content, edit, reason):
    with pytest.raises(InputError, match=reason):
        open_model(with_manifest(content, edit, checksum=True))


def places(entry):
    for key, own in entry.items() if isinstance(entry, dict) else enumerate(entry[:4]):
        yield entry, key
        if isinstance(own, dict | list):
            yield from places(own)


def test_a_mutated_file_is_refused_unless_it_is_the_same_model(content):
    rng, refused, calls = np.random.default_rng(0), 0, open_model(content).predict(NEW)
    junk = [None, -1, 1e300, 10**12, "x", [], {}, {"array": "0"}, {"array": "none"}, {"part": "panel"}, {"names": [1]}]

    def edit(manifest):
        every = list(places(manifest))
        holder, key = every[rng.integers(len(every))]
        holder[key] = junk[rng.integers(len(junk))]

    for at in rng.integers(len(content), size=15):
        flipped = content[:at] + bytes([content[at] ^ 1 << rng.integers(8)]) + content[at + 1 :]
        for mutated in (flipped, content[:at], with_manifest(content, edit)):
            try:
                opened = open_model(mutated)
            except InputError:
                refused += 1
            else:
                pd.testing.assert_frame_equal(opened.predict(NEW), calls)
    assert refused > 33


def test_version_1_files_give_the_calls_that_they_gave():
    """These files must never be written again: a change that fails here needs a new version and a migration."""
    data, expected = load_dataset("srbct"), pd.read_csv(VERSION_1 / "calls.csv")
    new = data.values[data.samples["split"] == "test"]
    assert expected["model"].nunique() >= 10
    for (name, align), own in expected.groupby(["model", "align"]):
        table = open_model(VERSION_1 / f"{name}.arraylab-model").predict(new, align=align)
        assert list(table["nearest"]) == list(own["nearest"]), name
        np.testing.assert_allclose(table[["confidence", "typicality"]], own[["confidence", "typicality"]], atol=0.02)


def test_version_1_files_of_every_preset_scale_and_role_give_the_calls_that_they_gave():
    with ZipFile(VERSION_1 / "variants.zip") as archive:
        files = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
    samples = {kind: pd.read_csv(files[f"{kind}.csv"], index_col=0) for kind in ("logs", "intensities", "counts")}
    ways = {"plain": {}, "aligned": {"align": True}, "anchored": {"known": {"s0": "a", "s8": "b"}}}
    for name, expected in pd.read_csv(files["calls.csv"]).groupby("model"):
        opened = open_model(files[f"{name}.arraylab-model"])
        resaved = open_model(save_model(opened))
        assert resaved.fingerprint == opened.fingerprint
        for (kind, way), own in expected.groupby(["kind", "way"]):
            batch = np.resize(["x", "y"], 12) if "batches" in name and way == "plain" else None
            table = resaved.predict(samples[kind], batch=batch, **ways[way])
            assert list(table["call"].fillna("")) == list(own["call"].fillna("")), (name, way)
            np.testing.assert_allclose(
                table[["confidence", "typicality"]], own[["confidence", "typicality"]], atol=0.005
            )


def test_the_keys_of_version_2_never_change():
    """A renamed class or attribute changes only the right of the schema. A new key needs a default for older files."""
    keys = {name: {group: list(own) for group, own in part.attributes.items()} for name, part in PARTS.items()}
    assert keys == json.loads((VERSION_1.parent / "version-2.json").read_text())


def test_a_file_names_no_class_and_survives_a_renaming(content, monkeypatch):
    manifest = members(content)["model.json"].decode()
    assert not [part.kind for part in PARTS.values() if f'"{part.kind.__name__}"' in manifest] and '_":' not in manifest
    predictor = open_model(content)
    step = predictor.steps[1]
    step.__class__ = renamed = type("Renamed", (type(step),), {"genes_": property(lambda self: self.kept_)})
    step.kept_ = vars(step).pop("genes_")
    monkeypatch.setitem(PARTS, "panel", PARTS["panel"]._replace(kind=renamed, learned="genes=kept_"))
    assert members(save_model(predictor)) == members(content)


def test_an_attribute_that_the_schema_lacks_is_never_dropped_in_silence(content):
    (predictor := open_model(content)).steps[1].extra_ = 1
    with pytest.raises(TypeError, match=r"no key for Panel\.extra_"):
        save_model(predictor)


def test_a_small_file_of_nested_lists_is_refused():
    with ZipFile(bomb := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        opening = '{"format":"arraylab-model","version":1,"checksum":"","check":[],"predictor":{"a":['
        archive.writestr("model.json", opening + "[[[[]]]]," * 10_000_000 + "[]]}}")
    with pytest.raises(InputError, match="The file"):
        open_model(bomb.getvalue())


def test_a_risk_model_is_saved_and_scores_as_it_did():
    time = np.exp(-X["g0"] + 8)
    samples = pd.DataFrame({"time": time, "event": (np.arange(len(X)) % 4 > 0).astype(float)})
    section = Analysis(ExpressionData(X, samples, pd.DataFrame(index=X.columns))).prediction
    opened = open_model(section.model_file())
    assert opened.digest == section.final_model().digest and "predicts survival" in section.description()
    pd.testing.assert_frame_equal(opened.predict(NEW), section.final_model().predict(NEW))
