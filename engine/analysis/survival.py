"""Who does badly: a risk model on held-out patients, what it adds to the clinic, and the curves of any grouping."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from msgspec import Meta
from scipy.stats import false_discovery_control

from ..cache import cached_property
from ..core.annotations import as_text, is_numeric, levels
from ..core.expression import ExpressionData
from ..design.design import Design
from ..design.follow_up import IN_A_YEAR, event_choices, find_endpoints, same_endpoint
from ..design.outcome import TimeToEvent
from ..errors import Choices, InputError
from ..evaluation.evaluate import evaluate_all
from ..evaluation.significance import interval
from ..figures import survival as charts
from ..figures.base import Figure, Palette
from ..genes.wording import few_genes_caution, short_gene_names
from ..prediction.guards import training_copies
from ..report.document import Blocks, Charts, Formula, Heading, Headline, Table, warning
from ..steps.logs import Logs
from ..steps.preprocess import Preprocessor
from ..survival import validation
from ..survival.cox import RiskSets, as_variables, cox_by_gene, cox_table, kaplan_meier, log_rank, survival_at
from ..survival.risk import GROUP_NAMES, WHOLE_WEIGHT, RiskModel, RiskPredictor, mean_by_patient
from ..survival.validation import SHUFFLES, ClinicalClassifier, Estimate, HeldOut, PatientFolds, Patients
from ..types import Array, part_of
from ..wording import counted, listing
from .headline import Numbers
from .section import Section, cached, progress

SIZES = (1, 2, 3, 5, 10, 20, 30, 50, 100)
_PARTS = {2: ("Low", "High"), 3: ("Low", "Middle", "High"), 4: ("Lowest", "Lower", "Higher", "Highest")}
_FEW_EVENTS, _MOST_LEVELS, _CHUNK = 20, 14, 2**19
_INTERVAL = ["95% low", "95% high"]
_C_INDEX = "How often, of two patients, the one with the higher score had the event first. Chance is 0.5."
_MODEL = ("folds", "survival.genes")


@dataclass(frozen=True)
class SurvivalChoices(Choices):
    """Attributes:
    genes: how many genes the risk model keeps; 0 for all.
    groups: into how many equal parts a score or a gene is cut.
    horizon: the time at which survival is predicted; 0 for a round time near the middle of follow-up.
    clinical: the clinical variables; None for the design's covariates.
    curves_by, curves_of: the kind and the name of what has its own curves; no name stands for the first.
    """

    genes: Annotated[int, Meta(ge=0, le=SIZES[-1])] = 0
    groups: Annotated[int, Meta(ge=2, le=4)] = 2
    horizon: Annotated[float, Meta(ge=0)] = 0.0
    clinical: tuple[str, ...] | None = None
    curves_by: Literal["gene", "gene set", "annotation"] = "gene"
    curves_of: str = ""


@dataclass(frozen=True, eq=False)
class SurvivalResult:
    """One result as a page or a report shows it."""

    sentence: str
    table: pd.DataFrame
    numbers: Numbers = field(default_factory=dict)
    charts: list[Figure] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def blocks(self, name: str) -> Blocks:
        yield from [Headline(self.numbers)] * bool(self.numbers)
        yield self.sentence
        yield from map(warning, self.cautions)
        yield from [Charts(self.charts)] * bool(self.charts)
        yield Table(name, self.table, most_rows=20)


class SurvivalSection(Section):
    """Everything is counted in patients: the samples of one are averaged. Batches are strata throughout."""

    @property
    def choices(self) -> SurvivalChoices:
        return self.analysis.settings.survival

    @property
    def has_follow_up(self) -> bool:
        return bool(self._design.time and self._design.event)

    @property
    @cached()
    def patients(self) -> Patients:
        return Patients.of(self.analysis.data, self._design, self._follow_up)

    @property
    def description(self) -> str:
        """Who is analysed, and how the event was read."""
        design, patients, events = self._design, self.patients, self.patients.sets.event
        codes = listing(as_text(patients.sheet[design.event])[events].unique(), 3)
        text = (
            f"{counted(len(events), 'patient')}, of whom {events.sum():,} had the event ({codes} in “{design.event}”)."
        )
        text += f" Patients are compared within each “{design.batch}”." * bool(design.batch)
        text += " The samples of one patient are averaged." * (len(patients.rows) > len(events))
        lacking = len(self.analysis.cohort.selected) - len(self._follow_up.rows)
        return text + f" Left out for lack of follow-up: {counted(lacking, 'sample')}." * (lacking > 0)

    @property
    def cautions(self) -> list[str]:
        """What undermines every result."""
        data, patients, events = self.analysis.data, self.patients, self.patients.sets.event
        cautions = [note for note in data.notes if "optimistic" in note] or few_genes_caution(data, "C is too high")
        if events.sum() < _FEW_EVENTS:
            cautions.append(f"With only {counted(int(events.sum()), 'event')}, every figure here is very uncertain.")
        if events.all() and len(self._follow_up.rows) < len(self.analysis.cohort.selected):
            cautions.append("Only patients with the event have a time. Give the others their last follow-up.")
        if len(patients.shorter):
            shorter = listing(patients.shorter, 3)
            cautions.append(f"Left out, since another sample of the same patient has longer follow-up: {shorter}.")
        return cautions

    # The risk model

    @property
    def sizes(self) -> list[int]:
        """The numbers of genes on offer, where 0 is all."""
        genes = self.analysis.data.values.shape[1]
        return [*sorted({size for size in (*SIZES, self.choices.genes) if 0 < size < genes}), 0]

    @property
    def size(self) -> int:
        return self.choices.genes if self.choices.genes in self.sizes else 0

    @property
    @cached(*_MODEL, label="Validating")
    def held_out(self) -> HeldOut:
        return validation.hold_out(self._folds, self.patients.sets, self.size, progress)

    @property
    @cached(*_MODEL, "survival.groups")
    def risk(self) -> SurvivalResult:
        """The held-out C-index and risk groups, with a row for each patient."""
        held_out, count = self.held_out, self.choices.groups
        c, p, names = held_out.c_index, held_out.p_value(count), GROUP_NAMES[count]
        groups = np.array(names)[held_out.groups(count)[:, 0]]
        shuffled = f"How often {SHUFFLES} shuffles of the follow-up, each validated afresh, part the curves as far."
        numbers = _separation(c, held_out.hazard_ratio(count)) | {"Permutation p": (f"{p:.3f}", shuffled)}
        if p <= 0.05:
            verdict = f"Held-out patients with a higher risk score did worse on “{self._design.event}”"
            verdict += "." if c.low > 0.5 else ", though the interval of the C-index reaches down to chance."
        else:
            verdict = f"On “{self._design.event}”, the risk groups differ no more than chance allows"
            verdict += ", though the scores rank the patients better than chance." if c.low > 0.5 else "."
        table = {"Time": held_out.sets.time, "Event": held_out.sets.event, "Risk group": groups}
        chart = self._curves("Held-out risk groups", held_out.sets, groups, _rising(names))
        return SurvivalResult(
            verdict, pd.DataFrame(table, self.patients.sheet.index[held_out.patients]), numbers, [chart], self.cautions
        )

    @cached("folds", label="Validating")
    def curve(self, sizes: list[int]) -> pd.DataFrame:
        """The held-out C-index and its interval by number of genes."""
        rows = validation.c_index_by_size(self._folds, self.patients.sets, sizes, progress)
        return pd.DataFrame(rows, pd.Index(sizes, name="Genes"), ["C-index", *_INTERVAL])

    def curve_chart(self) -> Figure:
        return charts.c_index_by_size(self.curve(self.sizes), self.size)

    @property
    @cached("survival.genes", label="Training")
    def model(self) -> RiskModel:
        """The final model, of all the training patients."""
        own, sets = self.patients.is_trained_on, self.patients.sets
        numbers, batches = self.patients.numbers[own], self.patients.batches[own]
        model = RiskModel(genes=self.size, scale=self._step.scale, normalise=self._step.normalise)
        values = self._folds.study.X[own]
        return model.fit(values, sets.time[numbers], sets.event[numbers], batch=batches, subject=numbers)

    @property
    def weights(self) -> pd.DataFrame:
        """The final model's genes, the heaviest first. A weight is a log hazard ratio per SD."""
        table = self._gene_rows(self.model.genes_, {"Weight": self.model.rule_.weights})
        return table.sort_values("Weight", key=np.abs, ascending=False)

    @property
    def formula(self) -> str:
        """A signature in writing; empty for a model of all the genes."""
        if not self.size:
            return ""
        rule, names = self.model.rule_, short_gene_names(self.analysis.data, self.model.genes_)
        order, count = np.argsort(-np.abs(rule.weights)), self.choices.groups
        terms = "".join(f"\n  {rule.weights[gene]:+.4f} × z({names[gene]})" for gene in order)
        cuts = zip(GROUP_NAMES[count][1:], np.quantile(rule.usual_scores, np.arange(1, count) / count), strict=True)
        return (
            f"risk score = {-rule.offset:.4f}{terms}\n\n{'; '.join(f'{name} above {cut:.3f}' for name, cut in cuts)}.\n"
            "z is a gene's normalised log value, less its mean in the cohort, divided by its SD there, and limited to "
            "between −1 and 1."
        )

    @property
    def horizons(self) -> list[float]:
        """Round times between the first event and the time when a tenth of the patients are left."""
        sets = self.patients.sets
        times = self._round_times(np.quantile(sets.time, 0.9), 12)
        usable = times[(times >= sets.time[sets.event].min()) & (times > 0)].tolist() or [float(np.median(sets.time))]
        return sorted({*usable, self.choices.horizon or usable[0]})

    @property
    def horizon(self) -> float:
        middle = np.median(self.patients.sets.time)
        five_years = 5 * IN_A_YEAR.get(self._follow_up.unit, 0)
        wanted = five_years if middle / 2 < five_years < 1.5 * middle else middle
        return self.choices.horizon or min(self.horizons, key=lambda time: abs(time - wanted))

    def time_text(self, time: float, unit: str | None = None) -> str:
        unit = self._follow_up.unit if unit is None else unit
        if unit in IN_A_YEAR and (years := round(time / IN_A_YEAR[unit], 2)) % 1 == 0 < years:
            time, unit = years, "years"
        return f"{time:g} {unit.removesuffix('s' * (time == 1))}" if unit else f"time {time:g}"

    @property
    def calibration(self) -> SurvivalResult:
        """Predicted against observed survival of held-out patients, at the horizon."""
        sets, when, predicted = self.held_out.sets, self.time_text(self.horizon), self.held_out.survival(self.horizon)
        observed = survival_at(kaplan_meier(sets.time, sets.event), self.horizon)[0]
        if np.isnan(observed):
            raise InputError(f"No patient was followed until {when}. Choose an earlier time.")
        bins = validation.calibration(predicted, sets, self.horizon)
        sentence = f"At {when}, {predicted.mean():.0%} of the held-out patients were expected to be free of the event, "
        sentence += f"and {observed:.0%} were. Where a bar misses the line, the model is off for that band of risk."
        return SurvivalResult(sentence, bins, charts=[charts.calibration(f"Calibration at {when}", bins)])

    # Clinical variables

    @property
    @cached()
    def clinical_options(self) -> list[str]:
        """The annotations that a model can take, other than follow-up and the subject or batch."""
        design, samples = self._design, self.analysis.data.samples
        taken = {design.time, design.event, design.subject, design.batch, design.split, design.column}
        taken |= {name for endpoint in find_endpoints(samples) for name in endpoint}
        sizes = samples.iloc[self.analysis.cohort.selected].drop(columns=list(taken), errors="ignore").nunique()
        return [
            str(name)
            for name, size in sizes.items()
            if size > 1 and (is_numeric(samples[name]) or size <= _MOST_LEVELS)
        ]

    @property
    def clinical(self) -> list[str]:
        chosen = self._design.covariates if self.choices.clinical is None else self.choices.clinical
        return [name for name in chosen or () if name in self.clinical_options]

    @property
    @cached(*_MODEL, "survival.clinical", label="Comparing with the clinic")
    def clinic(self) -> SurvivalResult:
        """Whether the risk model adds to the clinical variables."""
        clinical, sets, folds = _clinical_variables(self.patients.sheet[self.clinical]), self.patients.sets, self._folds
        alone, both = validation.compare_with_clinic(folds, sets, clinical, self.size, part_of(progress, 0, 2))
        residuals = validation.clinical_residuals(clinical, sets)
        p = validation.added_value_p(folds, clinical, residuals, self.size, part_of(progress, 1, 2))
        return _added_value("C-index", (alone, self.held_out.c_index, both), 0.5, p, self.patients.sheet[self.clinical])

    @property
    @cached("folds", "survival.clinical", label="Comparing with the clinic")
    def clinic_for_classes(self) -> SurvivalResult:
        """Whether the genes add to the clinical variables in telling the classes apart. It needs no follow-up."""
        study, names = self.analysis.study, [name for name in self.clinical if name != self._design.label]
        clinical = _clinical_variables(self.analysis.cohort.samples[names])
        kinds = ({"genes": False}, {"clinic": False}, {"genes": True})
        models = [ClinicalClassifier(scale=self.analysis.cohort.scale, **kind) for kind in kinds]
        with_clinic = replace(study, roles={**study.roles, "clinical": clinical})
        results = evaluate_all(models, with_clinic, progress=part_of(progress, 0, 2))
        estimates = [Estimate(result.balanced_accuracy, *interval(result)) for result in results]
        folds = PatientFolds(study, np.arange(len(study.y)), self.cache, self._step)
        residuals = validation.clinical_residuals(clinical, study.y)
        p = validation.added_value_p(folds, clinical, residuals, progress=part_of(progress, 1, 2))
        return _added_value("Balanced accuracy", estimates, results[0].chance, p, self.analysis.cohort.samples[names])

    # Single genes, gene sets and annotations

    @property
    @cached("survival.clinical", label="Testing each gene")
    def ranking(self) -> pd.DataFrame:
        """Each gene's Cox model, adjusted for the clinical variables, the most significant first."""
        patients, logs, parts = self.patients, self._logs, []
        known = patients.sheet[self.clinical].iloc[patients.training]
        is_complete = known.notna().all(axis=1).to_numpy()
        covariates = as_variables(known[is_complete]).to_numpy(float)
        sets = patients.sets.take(patients.training[is_complete])
        if sets.event.sum() <= covariates.shape[1] + 1:
            raise InputError("Too few patients have an event and every clinical variable. Choose fewer variables.")
        if not len(logs.genes):
            raise InputError("No gene varies from patient to patient, so none can be tested.")
        step = max(_CHUNK // len(covariates) // (1 + covariates.shape[1]), 1)
        for start in range(0, len(logs.genes), step):
            progress(start / len(logs.genes))
            values = patients.means(logs.of(logs.genes[start : start + step]))
            parts.append(cox_by_gene(values[is_complete], sets, covariates))
        log_ratios, p = (fits := pd.concat(parts, ignore_index=True).dropna()).to_numpy().T
        columns = {"Hazard ratio per SD": np.exp(log_ratios), "p": p, "FDR": false_discovery_control(p)}
        return self._gene_rows(logs.genes[fits.index], columns).sort_values("p", kind="stable")

    @property
    def ranking_sentence(self) -> str:
        found, adjusted = int((self.ranking["FDR"] <= 0.05).sum()), f", adjusted for {listing(self.clinical)}"
        return (
            f"{found:,} of {counted(len(self.ranking), 'gene')} {'is' if found == 1 else 'are'} linked to survival at "
            f"a false discovery rate of 5%{adjusted * bool(self.clinical)}."
        )

    @property
    def curve_options(self) -> list[str]:
        """What can have curves, of the chosen kind. Genes are by id, the most significant first."""
        if self.choices.curves_by == "gene":
            return self.ranking.index.tolist()
        if self.choices.curves_by == "gene set":
            return self._set_scores.columns.tolist()
        return sorted(self.clinical_options, key=lambda name: name != self._design.label)

    @property
    def curves_of(self) -> str:
        """The chosen one of those, or else the first. A gene may be chosen by its symbol."""
        name, options = self.choices.curves_of.strip(), self.curve_options
        if not options:
            raise InputError(f"This data has no {self.choices.curves_by} to draw curves of.")
        if name and name not in options and self.choices.curves_by == "gene":
            return str((self.analysis.data.symbols[options].str.upper() == name.upper()).idxmax())
        return name if name in options else options[0]

    def curve_title(self, name: str) -> str:
        symbol = self.analysis.data.symbols.get(name, "") if self.choices.curves_by == "gene" else ""
        return f"{symbol} ({name})" if symbol not in ("", name) else name

    @property
    @cached("survival.groups", "survival.clinical", "survival.curves_by", "survival.curves_of", "gene_sets", "genes")
    def curves(self) -> SurvivalResult:
        """Its curves and Cox models. Numbers are cut into equal parts, never where they would part the curves best."""
        kind, name, count = self.choices.curves_by, self.curves_of, self.choices.groups
        variable = self._variable(kind, name)
        patients = np.flatnonzero(variable.notna())
        known, sets = variable.iloc[patients], self.patients.sets.take(patients)
        if is_numeric(known) and known.nunique() > count:
            ranks = (known.groupby(sets.strata).rank() - 0.5) / known.groupby(sets.strata).transform("size")
            groups, colours = np.array(_PARTS[count])[(ranks * count).astype(int)], _rising(_PARTS[count])
        else:
            palette, groups = Palette(levels(self.analysis.data.samples.get(name, known))), as_text(known).to_numpy(str)
            colours = {level: palette.colour(level) for level in levels(known)}
        others = [own for own in self.clinical if kind != "annotation" or own != name]
        variables = as_variables(pd.concat([variable, self.patients.sheet[others]], axis=1))
        own, complete = as_variables(known.to_frame()), np.flatnonzero(variables.notna().all(axis=1))
        if own.empty or not sets.event.any():
            raise InputError(f"The patients with follow-up do not differ in {listing([name])}, or have no event.")
        table = cox_table(own, sets).rename(lambda row: f"{row}, alone" if others else row)
        if others and self.patients.sets.event[complete].any():
            table = pd.concat([table, cox_table(variables.iloc[complete], self.patients.sets.take(complete))])
        sentence = f"The log-rank test of the curves gives a p-value of {log_rank(groups, sets)[1]:.2g}."
        if len(complete) < len(patients):
            sentence += f" The adjusted Cox model has only the {len(complete):,} patients with every variable."
        if kind == "gene":
            sentence += f" If you picked this gene from the ranking, go by its FDR, {self.ranking.at[name, 'FDR']:.2g}."
        chart = self._curves(f"Survival by {str(variable.name).removesuffix(', per SD')}", sets, groups, colours)
        shown = table.dropna().rename(lambda row: row.removeprefix(f"{name}: ").replace(" against ", " vs "))
        forest = charts.forest("Cox model", shown, "Hazard ratio", 1, log=True)
        asked = self.choices.curves_of.strip()
        is_found = asked.upper() in ("", name.upper(), self.analysis.data.symbols.get(name, "").upper())
        cautions = [] if is_found else [f"No {kind} called {listing([asked])} can be tested, so the first is shown."]
        return SurvivalResult(sentence, table.rename_axis("Variable"), charts=[chart, forest], cautions=cautions)

    # Other samples

    @property
    def predictor(self) -> RiskPredictor:
        """The final model, for new samples and for a model file."""
        data, design, c = self.analysis.data, self._design, self.held_out.c_index
        summary = (
            f"A risk model of {counted(len(self.model.genes_), 'gene')} for “{design.event}”, trained on "
            f"{counted(len(self.patients.training), 'patient')}. Its held-out C-index was {c.value:.2f} "
            f"({c.low:.2f} to {c.high:.2f})."
        )
        genes = tuple(data.values.columns), tuple(data.symbols)
        endpoint = str(design.event), design.event_value, self._follow_up.unit
        return RiskPredictor(
            self.model.preprocessor_, self.model.rule_, *genes, self.choices.groups, self.horizon, *endpoint, summary
        )

    @cached("opened_model", label="Scoring")
    def scored(self, predictor: RiskPredictor, new: ExpressionData, *, align: bool) -> SurvivalResult:
        """A risk model's scores for other samples and, if these have follow-up, its C-index and curves on them."""
        scores, names = predictor.predict(new, align=align), GROUP_NAMES[predictor.groups]
        free = f"Free of the event at {self.time_text(predictor.horizon, predictor.unit)}"
        headings = {"score": "Risk score", "group": "Risk group", "survival": free, "reason": "Why there is no score"}
        table = scores[list(headings)].rename(columns=headings).rename_axis("Sample")
        counts, cautions = scores["group"].value_counts(), []
        if len(refused := scores["reason"][scores["reason"] != ""]):
            advice = "" if align else " If they are from another laboratory, align them as a cohort."
            cautions.append(
                f"There is no score for {counted(len(refused), 'sample')}. {refused.mode().iloc[0]}{advice}"
            )
        if counts.sum() and (share := scores["weight"].median()) < WHOLE_WEIGHT:
            cautions.append(f"These samples have only some of the model's genes, with {share:.0%} of its weight.")
        sentence = f"{counts.sum():,} of {counted(len(scores), 'sample')} were scored."
        sentence += " Aligning assumes that this cohort has the same mix of risks as the training patients." * align
        result = SurvivalResult(
            sentence, table, {name: f"{counts.get(name, 0):,}" for name in names}, cautions=cautions
        )
        try:
            return self._validated(result, predictor, new) if counts.sum() and find_endpoints(new.samples) else result
        except InputError as error:
            return replace(result, cautions=[*cautions, f"Their follow-up cannot be used. {error}"])

    def _validated(self, result: SurvivalResult, predictor: RiskPredictor, new: ExpressionData) -> SurvivalResult:
        endpoints, table = find_endpoints(new.samples), result.table
        time, event = (same := same_endpoint(predictor.event, endpoints)) or endpoints[0]
        cautions = [] if same else [f"The model is for “{predictor.event}”, but these samples are judged on “{event}”."]
        value = predictor.event_value if predictor.event_value in event_choices(new.samples[event]) else ""
        is_own = predictor is not self.analysis.opened_model
        if copies := training_copies(self.analysis.data, new).tolist() if is_own else []:
            cautions.append(f"Left out as copies of training samples: {listing(copies, 3)}.")
        unscored = (*table.index[table["Risk score"].isna()], *copies)
        design = Design(time=time, event=event, event_value=value, split="", without_samples=unscored)
        if len(set(unscored)) == len(table):
            return replace(result, cautions=result.cautions + cautions)
        other = replace(self.analysis, data=new, settings=type(self.analysis.settings)(design=design)).survival
        patients, names = other.patients, GROUP_NAMES[predictor.groups]
        scores = mean_by_patient(table["Risk score"].to_numpy()[patients.rows, None], patients.numbers)[:, 0]
        groups, sets = table["Risk group"][patients.sheet.index].to_numpy(str), patients.sets
        c = validation.c_index(sets, [np.arange(len(scores))], [scores])
        ratio = validation.hazard_ratio(pd.Index(names).get_indexer(groups), len(names), sets)
        verdict = "better than chance" if c.low > 0.5 else "no better than chance allows"
        return SurvivalResult(
            f"The model ranks these patients {verdict}. There are {other.description}",
            table,
            _separation(c, ratio) | {"Log-rank p": f"{log_rank(groups, sets)[1]:.2g}"},
            [other._curves(f"Risk groups in {new.name or 'the new samples'}", sets, groups, _rising(names))],
            result.cautions + cautions,
        )

    # The report

    def chapter(self) -> Blocks:
        if not self.has_follow_up:
            return
        yield f"The analysis has {self.description}"
        yield from replace(self.risk, charts=[*self.risk.charts, self.curve_chart()]).blocks("risk-groups")
        yield from (Heading("Calibration"), *self.calibration.blocks("survival-calibration"))
        yield Heading("The risk model")
        yield from [Formula(self.formula)] * bool(self.size)
        yield Table("risk-model", self.weights, most_rows=10)
        if self.clinical:
            yield from (Heading("Does it add to the clinic?"), *self.clinic.blocks("survival-clinic"))
        yield Heading("Genes by survival")
        yield self.ranking_sentence
        yield Table("survival-genes", self.ranking, most_rows=10)
        if self.choices.curves_of or self.choices.curves_by != "gene":
            yield from (Heading("Curves"), *self.curves.blocks("cox-model"))

    def methods_text(self) -> str:
        if not self.has_follow_up:
            return ""
        design, folds = self._design, self._folds
        genes = f"the {self.size} genes that went most with the martingale residuals" if self.size else "all the genes"
        how = "on a held-out test set" if design.is_single_split else f"by {folds.first_round}-fold cross-validation"
        clinic = (
            f" Whether the genes add to {listing(self.clinical)} was tested by flipping the signs of the clinical "
            "model's residuals at random, with the genes cleared of those variables in each fold."
        )
        return (
            f"Survival was analysed in {self.description} The risk model is a ridge-penalised Cox model of {genes}, "
            f"each limited to one SD from its mean, with Efron's rule for ties. It was judged {how}, with "
            "preprocessing, genes, weights and cut-offs learned from the training patients alone. Harrell's C-index "
            f"compares patients of one fold. The p-value of the risk groups comes from {SHUFFLES} shuffles of the "
            f"follow-up, each validated afresh (Simon et al. 2011).{clinic * bool(self.clinical)} Single genes got "
            "likelihood-ratio tests of Cox models, with Benjamini and Hochberg's false discovery rate."
        )

    @property
    def _design(self) -> Design:
        return self.analysis.cohort.design

    @cached_property
    def _follow_up(self) -> TimeToEvent:
        if (follow_up := self.analysis.cohort.follow_up) is None:
            raise InputError("This data has no follow-up. Add a sample sheet with a time and an event for each sample.")
        return follow_up

    @property
    def _step(self) -> Preprocessor:
        return Preprocessor(scale=self.analysis.cohort.scale, normalise=self.analysis.settings.normalise)

    @cached_property
    def _folds(self) -> PatientFolds:
        return self.patients.folds(self.analysis.data, self._design, self.cache, self._step)

    @cached_property
    def _logs(self) -> Logs:
        return self.analysis.cohort.logs(self.patients.rows[self.patients.is_trained_on])

    @property
    def _set_scores(self) -> pd.DataFrame:
        names = self.analysis.data.samples.index[self.patients.rows[self.patients.is_trained_on]]
        return self.analysis.genes.pathways.scores().loc[names]

    def _variable(self, kind: str, name: str) -> pd.Series:
        """By patient, without those of a held-out test set."""
        data, training = self.analysis.data, self.patients.sheet.index[self.patients.training]
        if kind == "annotation":
            column = self.patients.sheet[name].where(self.patients.sheet.index.isin(training))
            if is_numeric(column):
                return column
            first = self.analysis.cohort.reference if name == self._design.label else ""
            return column.astype(pd.CategoricalDtype(sorted(levels(column), key=lambda level: level != first)))
        if kind == "gene":
            column = np.array([data.values.columns.get_loc(name)])
            values, name = self._logs.of(column), short_gene_names(data, column)[0]
        else:
            values = self._set_scores[[name]].to_numpy()
        own = pd.Series(self.patients.means(values)[:, 0], training, name=f"{name}, per SD")
        return (own / own.std(ddof=0)).reindex(self.patients.sheet.index)

    def _gene_rows(self, columns: Array, values: Mapping[str, Array]) -> pd.DataFrame:
        table = self.analysis.data.known_names.iloc[columns].assign(**values).rename_axis("Gene")
        return table.filter(["Symbol", *values, "Description"])

    def _round_times(self, last: float, most: int) -> Array:
        """From 0 to `last`, in whole years where follow-up is that long."""
        year = IN_A_YEAR.get(self._follow_up.unit, 1)
        unit = year if last >= 3 * year else 10 ** np.floor(np.log10(max(last, 1e-9) / most))
        steps = unit * np.outer(10.0 ** np.arange(20), (1, 2, 5)).ravel()
        step = steps[steps.searchsorted(last / most, "right")]
        return np.arange(last // step + 1) * step

    def _curves(self, title: str, sets: RiskSets, groups: Array, colours: Mapping[str, str]) -> Figure:
        """Long follow-up is drawn in years."""
        unit, ticks = self._follow_up.unit, self._round_times(sets.time.max(), 8)
        year = IN_A_YEAR[unit] if unit in IN_A_YEAR and sets.time.max() >= 3 * IN_A_YEAR[unit] else 1
        x = "Years" if year > 1 else unit.capitalize() or str(self._design.time)
        return charts.survival_curves(title, sets.time / year, sets.event, groups, colours, x, ticks / year)


def _rising(names: tuple[str, ...]) -> dict[str, str]:
    return dict(zip(names, charts.RISING[len(names)], strict=True))


def _separation(c: Estimate, ratio: Estimate) -> Numbers:
    """The C-index, and the hazard ratio of the risk groups."""
    shown = "–" if np.isnan(ratio.value) else f"{ratio.value:.1f} ({ratio.low:.1f}–{ratio.high:.1f})"
    return {
        "C-index": (f"{c.value:.2f}", _C_INDEX),
        "95% interval": f"{c.low:.2f}–{c.high:.2f}",
        "Hazard ratio": (shown, "Of the highest risk group against the lowest, with its 95% interval."),
    }


def _clinical_variables(samples: pd.DataFrame) -> Array:
    if not (variables := as_variables(samples)).shape[1]:
        raise InputError("Choose the clinical variables to compare the genes with.")
    return variables.to_numpy(float)


def _added_value(
    measure: str, estimates: Sequence[Estimate], chance: float, p: float, clinical: pd.DataFrame
) -> SurvivalResult:
    models = pd.Index(["Clinical variables", "Genes", "Both"], name="Model")
    table, (alone, _, both) = pd.DataFrame(estimates, models).set_axis([measure, *_INTERVAL], axis=1), estimates
    claim = "The genes tell something" if p <= 0.05 else "There is no evidence that the genes tell anything"
    sentence = (
        f"{claim} beyond {listing(clinical.columns)}. The held-out {measure.replace('Bal', 'bal')} is "
        f"{alone.value:.2f} without the genes and {both.value:.2f} with them."
    )
    gaps = int(clinical.isna().any(axis=1).sum())
    cautions = [f"The mean stands in for missing clinical values in {gaps:,} cases, which favours the genes."]
    chart = charts.forest("Clinical variables, genes and both", table, measure, chance)
    return SurvivalResult(sentence, table, {"p for the added genes": f"{p:.3f}"}, [chart], cautions * bool(gaps))
