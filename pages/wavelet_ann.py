"""A neural network on a smoothed copy of each sample."""

from functools import partial

from engine.methods.wavelet_ann import WAVELET_ANN
from engine.wavelet.features import useful_levels
from pages.ui import controls, panels, text
from pages.ui.bench import open_bench
from pages.ui.charts import results, signals
from pages.ui.sweeps import sweep_tab
from pages.ui.tabs import wavelet_ann as tabs


def result_tab() -> None:
    fold, signal = bench.first_fold(model), bench.first_fold(model, before="features").test[0]
    smooth = fold.steps["features"].approximations(signal)[-1]
    panels.charts(
        results.confusion(result),
        signals.approximation(bench.held_out_names[0], signal, smooth),
        signals.training_curve(fold.steps["classifier"].loss_curve_),
        widths=[380 if len(result.classes) > 8 else None, None, 170],
    )
    remark = f"In the first fold, {len(signal):,} genes become {text.counted(fold.test.shape[1], 'input')}."
    if model.settings["level"] > (most := useful_levels(len(signal), model.settings["wavelet"])):
        remark += f" Past level {most}, the ends of the signal dominate every coefficient."
    text.caption(remark)


panels.heading("Wavelet-ANN", WAVELET_ANN.summary)
bench = open_bench()
left, right = panels.page_columns()
with left:
    main = ["wavelet", "level", "hidden_nodes"]
    more = [setting.name for setting in WAVELET_ANN.settings if setting.name not in (*main, "scale")]
    controls.method_controls(WAVELET_ANN.name, main, more, bench.study.shape)
with right:
    model = bench.model(WAVELET_ANN.name)
    (result,) = bench.evaluate(model)
    sentence = panels.accuracy_sentence("The network", result, bench.cohort.description)
    panels.headline(panels.accuracy_figures(result), sentence)
    panels.tabs(
        WAVELET_ANN.name,
        {
            "Result": result_tab,
            "Sweep": partial(sweep_tab, bench, model, ["level", "hidden_nodes", "wavelet", "markers"]),
            "Decomposition": partial(tabs.decomposition, bench, model),
            "Wavelets by level": partial(tabs.by_level, bench, model),
            "Wavelets by hidden nodes": partial(tabs.by_hidden_nodes, bench, model),
            "Stages": partial(tabs.stages, bench, model),
        },
    )
