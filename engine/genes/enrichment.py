"""Which sets of genes are over-represented among those that differ."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from ..cache import cached_property
from ..core import identifiers
from ..data.datasets import BUNDLE
from ..errors import InputError
from ..reading.files import open_text
from ..reading.source import Source
from ..types import Array
from .differential import false_discovery_rates

SMALLEST_SET = 3
_GO_FILE = BUNDLE / "human_genes" / "go_biological_process.gmt.gz"
_ALIKE = 0.5
"""Two terms say the same thing if, of the differing genes in either, this share is in both."""
_MOST_FOLDED, _MOST_BYTES = 2000, 50_000_000


@dataclass(frozen=True, eq=False)
class GeneSets:
    """Named sets of genes.

    Attributes:
        terms: each set's `id` and `term`.
        members: (sets, genes), with 1 where the set has that one of `genes`, which are in upper case.
    """

    name: str
    terms: pd.DataFrame
    genes: pd.Index
    members: sparse.csc_array

    @cached_property
    def digest(self) -> str:
        parts = self.terms.to_csv(), list(self.genes), self.members.indices.tobytes(), self.members.indptr.tobytes()
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def read_gene_sets(source: Source) -> GeneSets:
    """Read a GMT file, whose lines have a set's name, its description and its genes, with tabs between."""
    text = open_text(source)
    name, lines = text.name, [row.line for row in text.rows]
    if sum(map(len, lines)) > _MOST_BYTES:
        raise InputError(f"{name} is too large for gene sets: the limit is {_MOST_BYTES // 10**6} MB.")
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in lines]
    rows = [row for row in rows if any(row[2:])]
    genes = pd.Series([row[2:] for row in rows], dtype=object).explode().astype("str").str.upper()
    genes = genes[genes != ""].str.replace(r",-?[\d.]+$", "", regex=True)  # Enrichr writes a weight after each
    if genes.empty or genes.str.fullmatch(r"-?\d*\.\d+(E[-+]?\d+)?").mean() > 0.5:
        raise InputError(
            f"{name} is not a GMT file. Each of its lines should have a set's name, a description and then the set's "
            "genes, with tabs between them."
        )
    numbers, names = pd.factorize(genes)
    members = sparse.csc_array((np.ones(len(genes), np.int32), (genes.index, numbers))).minimum(1)
    terms = [(key, _term(key, description)) for key, description, *_ in rows]
    return GeneSets(name, pd.DataFrame(terms, columns=["id", "term"]), names, members)


def _term(name: str, description: str) -> str:
    """A set's name or, where that is only a code such as GO:0000002, its description."""
    is_described = len(description) > 3 and "://" not in description
    return description if is_described and re.fullmatch(r"[A-Za-z:-]+\d{4,}", name) else name


@cache
def go_processes() -> GeneSets:
    """The Gene Ontology's biological processes of 15 to 500 human genes."""
    return replace(read_gene_sets(_GO_FILE), name="Gene Ontology processes")


def enrichment(
    chosen: pd.Index, symbols: pd.Series, sets: GeneSets | None = None, *, level: float = 0.05
) -> pd.DataFrame:
    """Fisher's one-sided test of each set, for the `chosen` ids against all the measured genes.

    Args:
        symbols: the symbol of every measured gene, by id. A gene counts once, however many probes it has.
        sets: by default, the Gene Ontology's processes. They may list symbols, Entrez ids or the data's own ids.
        level: the false discovery rate up to which terms are folded together.

    Returns:
        A row for each set with at least `SMALLEST_SET` measured genes, most significant first: `id`, `term`,
        `measured`, `chosen`, `fold_enrichment`, `p`, `fdr`, the chosen `genes`, and `folded_into`, the stronger term
        that says nearly the same, if any.
    """
    from scipy.stats import hypergeom  # slow to import, and no other page needs it

    sets = sets or go_processes()
    names, listed = _in_common_terms(symbols, sets)
    measured = pd.Index(names.unique())
    places = measured.get_indexer(listed)
    known = np.flatnonzero(places >= 0)
    naming = sparse.csc_array((np.ones(len(known), np.int32), (known, places[known])), (len(listed), len(measured)))
    members = (sets.members @ naming).minimum(1)
    tested = np.flatnonzero(members.sum(axis=1) >= SMALLEST_SET)
    if not tested.size:
        raise InputError(f"None of these gene sets has {SMALLEST_SET} of the measured genes, so none can be tested.")
    drawn = np.flatnonzero(measured.isin(names[names.index.isin(chosen)]))
    hits, sizes = members[:, drawn].tocsr()[tested], members.sum(axis=1)[tested]
    counts = hits.sum(axis=1)
    pairs, same = np.unique(np.column_stack([counts, sizes]), axis=0, return_inverse=True)
    p = np.minimum(hypergeom.sf(pairs[:, 0] - 1, len(measured), pairs[:, 1], len(drawn)), 1)[same]
    words = measured[drawn].to_numpy(object)
    table = sets.terms.iloc[tested].reset_index(drop=True)
    table = table.assign(
        measured=sizes,
        chosen=counts,
        fold_enrichment=counts / sizes * len(measured) / max(len(drawn), 1),
        p=p,
        fdr=false_discovery_rates(p),
        genes=[" ".join(sorted(words[own])) for own in np.split(hits.indices, hits.indptr[1:-1])],
    ).sort_values(["p", "id"])
    best = table[(table["fdr"] <= level) & (table["chosen"] > 0)].head(_MOST_FOLDED)
    leaders = _leaders(hits[best.index.to_numpy()])
    folded = pd.Series(best["term"].to_numpy()[leaders], best.index, "str")[leaders != np.arange(len(best))]
    return table.assign(folded_into=folded.reindex(table.index, fill_value="")).reset_index(drop=True)


def _in_common_terms(symbols: pd.Series, sets: GeneSets) -> tuple[pd.Series, pd.Series]:
    """The measured genes by id and the sets' genes, both as today's symbols, unless the sets list the data's ids."""
    listed, ids = pd.Series(sets.genes), pd.Series(symbols.index.str.upper(), symbols.index)
    entrez = pd.to_numeric(listed, errors="coerce").map(identifiers.human_genes()["symbol"])
    as_symbols = entrez.fillna(listed.map(identifiers.symbol_by("ensembl"))).fillna(listed)
    names, as_symbols = (identifiers.current_symbols(own).str.upper() for own in (symbols[symbols != ""], as_symbols))
    if listed.isin(ids).sum() > as_symbols.isin(names).sum():
        return ids, listed
    if names.empty:
        raise InputError(
            "This data has no gene symbols, so its genes cannot be looked up in gene sets. Add them on the Data page, "
            "or upload gene sets that list the data's own ids."
        )
    return names, as_symbols


def _leaders(hits: sparse.csr_array) -> Array:
    """For each row, the first row that is alike and is not itself folded into another."""
    both, counts = (hits @ hits.T).toarray(), hits.sum(axis=1)
    alike = both >= _ALIKE * (counts[:, None] + counts - both)
    leaders = np.full(len(alike), -1)
    for row in range(len(alike)):
        if leaders[row] < 0:
            leaders[alike[row] & (leaders < 0)] = row
    return leaders
