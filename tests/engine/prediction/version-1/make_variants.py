"""Wrote `variants.zip`, with the last release that saved version 1 (commit c175598). It must never be run again."""

import sys
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from engine import METHODS, fit_predictor, make_model, save_model
from tests.engine.prediction.studies import as_counts, draw

KINDS = {"logs": lambda logs: logs, "intensities": np.exp2, "counts": lambda logs: as_counts(logs).iloc[:, :130]}
VARIANTS = {f"{name} paper": (make_model(name, preset="paper"), "logs") for name in METHODS}
VARIANTS |= {
    f"{n} {kind}": (make_model(n), kind) for n in ("panel-ridge", "signature") for kind in ("intensities", "counts")
}
VARIANTS |= {
    f"{name} batches": (make_model(name, correct_batches=True), "logs") for name in ("panel-ridge", "signature")
}
VARIANTS |= {
    "spectral-vq paper": (make_model("spectral-vq", preset="paper", frame_length=32, codebook_size=4), "logs"),
    "kalman pca": (make_model("kalman", filter="pca"), "logs"),
    "kalman panel": (make_model("kalman", panel=8), "logs"),
    "spectral-vq filtered": (make_model("spectral-vq", kalman=True, distortion="likelihood"), "logs"),
    "panel-ridge threshold": (make_model("panel-ridge"), "logs"),
}

with ZipFile(sys.argv[1], "w", ZIP_DEFLATED) as archive:
    (old, y), (new, _) = (draw("abc", 8, signal=1, seed=seed) for seed in (0, 1))
    old, new, batch, calls = old.iloc[:, :130], new.iloc[::2, :130], np.resize(["x", "y"], 24), []
    samples = {kind: shown(new).round(3) for kind, shown in KINDS.items()}
    for name, (model, kind) in VARIANTS.items():
        rows = slice(16 if "threshold" in name else None)
        values = KINDS[kind](old) + 0.3 * ("batches" in name) * (batch == "x")[:, None]
        fitted = fit_predictor(model, values[rows], y[rows], batch=batch if "batches" in name else None)
        fitted = fitted.with_threshold(0.8, "a") if "threshold" in name else fitted
        archive.writestr(f"{name}.arraylab-model", save_model(fitted))
        ways = {"plain": {"batch": batch[:12] if "batches" in name else None}, "aligned": {"align": True}}
        for way, options in (ways | {"anchored": {"known": {"s0": "a", "s8": "b"}}}).items():
            table = fitted.predict(samples[kind], **options)[["call", "nearest", "confidence", "typicality"]]
            calls.append(table.round(3).assign(model=name, kind=kind, way=way))
    for kind, table in samples.items():
        archive.writestr(f"{kind}.csv", table.to_csv())
    archive.writestr("calls.csv", pd.concat(calls).to_csv(index=False))
