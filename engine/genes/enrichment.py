"""Sets of genes: the collections, whether a set moves as a whole, and whether a list of genes is rich in it."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..cache import cached_property
from ..core import identifiers
from ..errors import InputError
from ..reading.files import open_text
from ..reading.limits import within_limits
from ..reading.source import Source
from ..types import Array
from ..wording import listing, percent
from .differential import GeneFit, false_discovery_rates, filled

SMALLEST_SET = 3
_ALIKE = 0.5
"""Two terms say the same thing if, of the differing genes in either, this share is in both."""
_MOST_FOLDED = 2000
_ABBREVIATIONS = re.compile(r"\b(\w*\d\w*|akt|dn|dna|jak|kras|mtor|myc|nfkb|tgf|tnfa|uv|wnt)\b(?<!p53)", re.I)


class Collection(NamedTuple):
    name: str
    file: str
    source: str


COLLECTIONS = {
    "hallmark": Collection("Hallmark", "hallmark", "the Hallmark sets of MSigDB 7.5.1 (Liberzon et al. 2015)"),
    "reactome": Collection("Reactome", "reactome", "the Reactome pathways of 10 to 500 genes, as in MSigDB 7.5.1"),
    "go": Collection(
        "Gene Ontology",
        "go_biological_process",
        "the Gene Ontology's biological processes of 15 to 500 genes (release 2022-07-01)",
    ),
}


@dataclass(frozen=True, eq=False)
class GeneSets:
    """Named sets of genes.

    Attributes:
        terms: each set's `id` and `term`.
        members: (sets, genes), with 1 where the set has that one of `genes`, which are in upper case.
        source: for a bundled collection, which lists today's human symbols, what to cite.
    """

    name: str
    terms: pd.DataFrame
    genes: pd.Index
    members: sparse.csc_array
    source: str = ""

    @cached_property
    def digest(self) -> str:
        parts = self.terms.to_csv(), list(self.genes), self.members.indices.tobytes(), self.members.indptr.tobytes()
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def read_gene_sets(source: Source) -> GeneSets:
    """Read a GMT file, whose lines have a set's name, its description and its genes, with tabs between."""
    return within_limits(_read_gmt, source)


def _read_gmt(source: Source) -> GeneSets:
    text = open_text(source)
    rows = [row.line.replace('"', "").split("\t") for row in text.rows]
    rows = [row for row in rows if "".join(row[2:]).strip()]
    places, cells = pd.factorize(np.array([cell for row in rows for cell in row[2:]], object))
    genes = pd.Series(cells, dtype="str").str.strip().str.upper()
    genes = genes.str.replace(r",-?[\d.]+$", "", regex=True)  # Enrichr writes a weight after each
    if genes.empty or genes.str.fullmatch(r"-?\d*\.\d+(E[-+]?\d+)?").mean() > 0.5:
        raise InputError(
            f"{text.name} is not a GMT file. Each of its lines should have a set's name, a description and then the "
            "set's genes, with tabs between them."
        )
    numbers, names = pd.factorize(genes.mask(genes == ""))
    owners, columns = np.repeat(np.arange(len(rows)), [len(row) - 2 for row in rows]), numbers[places]
    members = _ones(owners[columns >= 0], columns[columns >= 0], (len(rows), len(names))).tocsc()
    terms = [(key.strip(), _term(key.strip(), description.strip())) for key, description, *_ in rows]
    return GeneSets(text.name, pd.DataFrame(terms, columns=["id", "term"]), names, members)


def _term(name: str, description: str) -> str:
    """A set's name or, where that is only a code such as GO:0000002, its description."""
    if name.startswith("HALLMARK_"):
        words = name.removeprefix("HALLMARK_").replace("_", " ").capitalize().replace("P53", "p53")
        return _ABBREVIATIONS.sub(lambda word: word[0].upper(), words).replace(" DN", " down")
    is_described = len(description) > 3 and "://" not in description
    return description if is_described and re.fullmatch(r"[A-Za-z:-]+\d{4,}", name) else name


def _ones(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape).minimum(1)


@cache
def bundled_sets(name: str) -> GeneSets:
    if name.lower() not in COLLECTIONS:
        raise InputError(f"There are no gene sets called {listing([name])}. The choices are {listing(COLLECTIONS)}.")
    collection = COLLECTIONS[name.lower()]
    sets = _read_gmt(identifiers.GENE_TABLES / f"{collection.file}.gmt.gz")
    return replace(sets, name=collection.name, source=collection.source)


@dataclass(frozen=True, eq=False)
class MeasuredSets:
    """The sets that have `SMALLEST_SET` of some measured genes.

    Attributes:
        terms: each set's `term`, by its id.
        members: (sets, measured genes). Every probe of a gene is a member.
        names: each measured gene as the sets call it, or empty text.
        note: how the genes of another species were matched, if they were.
    """

    terms: pd.Series
    members: sparse.csr_array
    names: Array
    note: str = ""

    def genes_of(self, set_id: str) -> Array:
        if set_id not in self.terms.index:
            raise InputError(f"No gene set {listing([set_id])} has {SMALLEST_SET} of the measured genes.")
        return np.sort(self.members[[self.terms.index.get_loc(set_id)]].indices)


def measured_sets(sets: GeneSets, symbols: pd.Series, species: str) -> MeasuredSets:
    """Match sets to genes, given each gene's symbol by its id: by id, symbol or orthologue, whichever finds most."""
    listed, is_human = pd.Series(sets.genes), species in ("human", "")
    own = (identifiers.current_symbols(symbols) if is_human else symbols).str.upper()
    as_symbols = listed if sets.source else identifiers.listed_symbols(listed, species).str.upper()
    ways = [] if sets.source else [(pd.Series(symbols.index.str.upper()), listed, "")]
    if species in identifiers.MODEL_ORGANISMS:
        human = identifiers.human_orthologues(symbols, species).str.upper()
        note = (
            f"The genes are those of the {species}, and reach these human gene sets through their orthologues (HGNC's "
            f"HCOP, by way of babelgene 22.9), which {percent(round((human != '').mean(), 2))} of them have."
        )
        ways += [*[(own, as_symbols, "")] * (not sets.source), (human, as_symbols, note)]
    else:
        note = "These genes are not human. Each stands in for the human gene of the same symbol."
        ways.append((own, as_symbols, "" if is_human or not sets.source else note))
    names, wanted, note = max(ways, key=lambda way: len(set(way[0].tolist()) & set(way[1].tolist()) - {""}))
    places, distinct = pd.factorize(names.mask(names == ""))
    found = distinct.get_indexer(wanted)
    known, named = np.flatnonzero(found >= 0), np.flatnonzero(places >= 0)
    by_name = (sets.members.tocsr() @ _ones(known, found[known], (len(wanted), len(distinct)))).minimum(1)
    kept = np.flatnonzero((by_name.sum(axis=1) >= SMALLEST_SET) & ~sets.terms["id"].duplicated())
    if not kept.size and (symbols == "").all():
        raise InputError(
            "This data has no gene symbols, so its genes cannot be looked up in gene sets. Add them on the Data page, "
            "or upload gene sets that list the data's own ids."
        )
    if not kept.size:
        raise InputError(f"None of these gene sets has {SMALLEST_SET} of the measured genes, so none can be tested.")
    members = by_name[kept] @ _ones(places[named], named, (len(distinct), len(names)))
    return MeasuredSets(sets.terms.iloc[kept].set_index("id")["term"], members, names.to_numpy(object), note)


def rotation_test(sets: MeasuredSets, fit: GeneFit, places: Array, effects: Array) -> pd.DataFrame:
    """Whether each set's genes move together: limma's `fry`, the limit of Wu et al., Bioinformatics 26:2176, 2010.

    The set's mean effect is judged against its mean residuals, which carry whatever its genes have in common. Where
    several changes are tested at once, F takes the place of t.

    Args:
        effects: what `GeneFit.effects` gives for `places`, which take in all the sets' genes.

    Returns:
        A row for each set by its id, most significant first: its `term`, how many `genes` (or probes) were tested,
        its `direction`, their mean `change`, the `effect`, `p` and `fdr`. The effect is how far their mean t lies from
        that of the other genes, in standard deviations of all genes' t. Of several changes, these describe that of
        the class which `stands_out`.
    """
    tested, freedom = fit.design.model.ranks
    if tested < fit.design.model.tested:
        raise InputError("The design can tell only some of these groups apart. Compare two classes to test gene sets.")
    is_tested = (fit.fits.rank > 0).astype(np.float32)
    members = sets.members.astype(np.float32).multiply(is_tested).tocsr()
    sizes, sums = members.sum(axis=1), (members[:, places] @ effects).astype(float)
    scores = np.nan_to_num(fit.scores, posinf=0, neginf=0)
    with np.errstate(all="ignore"):
        ratios = np.square(sums[:, :tested]).mean(axis=1) / np.square(sums[:, tested:]).mean(axis=1)
        totals = members @ scores.T
        others = (scores.sum(axis=1) - totals) / (is_tested.sum() - sizes)[:, None]
        shifts = (totals / sizes[:, None] - others) / scores[:, is_tested > 0].std(axis=1)
        changes = members @ np.nan_to_num(fit.changes.T) / sizes[:, None]
    largest = np.arange(len(sizes)), np.abs(totals).argmax(axis=1)
    is_up = sums[:, 0] >= 0 if fit.hypothesis.has_direction else totals[largest] >= 0
    table = sets.terms.to_frame().assign(
        genes=sizes.astype(int),
        stands_out=np.array(fit.hypothesis.changes[0])[largest[1]],
        direction=np.where(is_up, "up", "down"),
        change=changes[largest],
        effect=shifts[largest],
        p=special.fdtrc(tested, freedom, ratios),
    )
    table = table.dropna(subset="p").drop(columns=["stands_out"] * fit.hypothesis.has_direction)
    return table.assign(fdr=false_discovery_rates(table["p"].to_numpy())).sort_values("p", kind="stable")


def sample_scores(members: sparse.csr_array, logs: Array, learned_from: Array | slice = slice(None)) -> Array:
    """Samples × sets: the mean over a set's genes of their z-scores, which the rows `learned_from` define."""
    logs = filled(logs)
    centres, spreads = logs[learned_from].mean(axis=0), logs[learned_from].std(axis=0, ddof=1)
    z = (logs - centres) / np.where(spreads > 1e-9, spreads, np.inf)
    return (members @ z.T).T / members.sum(axis=1)


def enrichment(
    chosen: pd.Index, symbols: pd.Series, sets: GeneSets | str | None = None, *, level: float = 0.05
) -> pd.DataFrame:
    """Fisher's one-sided test of each set, for the `chosen` ids against all the measured genes.

    Args:
        symbols: the symbol of every measured gene, by id. A gene counts once, however many probes it has.
        sets: "hallmark", "reactome" or, by default, "go"; or sets that list symbols, Entrez, Ensembl or the data's ids.
        level: the false discovery rate up to which terms are folded together.

    Returns:
        A row for each set with at least `SMALLEST_SET` measured genes, most significant first: `id`, `term`,
        `measured`, `chosen`, `fold_enrichment`, `p`, `fdr`, the chosen `genes`, and `folded_into`, the stronger term
        that says nearly the same, if any.
    """
    sets = sets if isinstance(sets, GeneSets) else bundled_sets(sets or "go")
    return fisher_test(
        measured_sets(sets, symbols, identifiers.species_of(symbols)),
        chosen.unique().get_indexer(symbols.index) >= 0,
        level,
    )


def fisher_test(sets: MeasuredSets, is_chosen: Array, level: float) -> pd.DataFrame:
    """What `enrichment` describes, given whether each of the sets' measured genes is chosen."""
    from scipy.stats import hypergeom  # slow to import

    names = pd.Series(sets.names, dtype=object)
    measured = names[(names != "") & ~names.duplicated()]
    drawn = measured[measured.isin(names[is_chosen])].sort_values()
    hits, sizes = sets.members[:, drawn.index].sorted_indices(), sets.members @ names.index.isin(measured.index)
    counts = hits.sum(axis=1)
    pairs, same = np.unique(np.column_stack([counts, sizes]), axis=0, return_inverse=True)
    p = np.minimum(hypergeom.sf(pairs[:, 0] - 1, len(measured), pairs[:, 1], len(drawn)), 1)[same]
    table = sets.terms.reset_index().assign(
        measured=sizes,
        chosen=counts,
        fold_enrichment=counts / sizes * len(measured) / max(len(drawn), 1),
        p=p,
        fdr=false_discovery_rates(p),
        genes=[" ".join(own) for own in np.split(drawn.to_numpy(object)[hits.indices], hits.indptr[1:-1])],
    )
    table = table.sort_values(["p", "id"])
    best = table[(table["fdr"] <= level) & (table["chosen"] > 0)].head(_MOST_FOLDED)
    leaders = _leaders(hits[best.index.to_numpy()])
    folded = pd.Series(best["term"].to_numpy()[leaders], best.index, "str")[leaders != np.arange(len(best))]
    return table.assign(folded_into=folded.reindex(table.index, fill_value="")).reset_index(drop=True)


def _leaders(hits: sparse.csr_array) -> Array:
    """For each row, the first row that is alike and is not itself folded into another."""
    both, counts = (hits @ hits.T).toarray(), hits.sum(axis=1)
    alike = both >= _ALIKE * (counts[:, None] + counts - both)
    leaders = np.full(len(alike), -1)
    for row in range(len(alike)):
        if leaders[row] < 0:
            leaders[alike[row] & (leaders < 0)] = row
    return leaders
