"""A neural network on a smoothed copy of each sample."""

from functools import partial

from engine.figures import results, signals
from engine.methods.wavelet_ann import WAVELET_ANN
from engine.wavelet.features import useful_levels

from .engine import wording
from .ui import controls, panels, text
from .ui.current import current_analysis
from .ui.sweeps import sweep_tab
from .ui.tabs import wavelet_ann as tabs


def show() -> None:
    def result_tab() -> None:
        fold, signal = analysis.first_fold(model), analysis.first_fold(model, before="features").test[0]
        smooth = fold.steps["features"].approximations(signal)[-1]
        panels.charts(
            results.confusion(result),
            signals.approximation(analysis.held_out_names[0], signal, smooth),
            signals.training_curve(fold.steps["classifier"].loss_curve_),
            widths=[380 if len(result.classes) > 8 else None, None, 170],
        )
        remark = f"In the first fold, {len(signal):,} genes become {wording.counted(fold.test.shape[1], 'input')}."
        if model.settings["level"] > (most := useful_levels(len(signal), model.settings["wavelet"])):
            remark += f" Past level {most}, the ends of the signal dominate every coefficient."
        text.caption(remark)

    panels.heading("Wavelet-ANN", WAVELET_ANN.summary)
    analysis = current_analysis()
    left, right = panels.page_columns()
    with left:
        main = ["wavelet", "level", "hidden_nodes"]
        more = [setting.name for setting in WAVELET_ANN.settings if setting.name not in (*main, "scale")]
        controls.method_controls(WAVELET_ANN.name, main, more, analysis.study.shape)
    with right:
        model = analysis.model(WAVELET_ANN.name)
        result = analysis.evaluate(model)
        sentence = panels.accuracy_sentence("The network", result, analysis.cohort.description)
        panels.headline(panels.accuracy_figures(result), sentence)
        panels.tabs(
            WAVELET_ANN.name,
            {
                "Result": result_tab,
                "Sweep": partial(sweep_tab, analysis, model, ["level", "hidden_nodes", "wavelet", "markers"]),
                "Decomposition": partial(tabs.decomposition, analysis, model),
                "Wavelets by level": partial(tabs.by_level, analysis, model),
                "Wavelets by hidden nodes": partial(tabs.by_hidden_nodes, analysis, model),
                "Stages": partial(tabs.stages, analysis, model),
            },
        )
