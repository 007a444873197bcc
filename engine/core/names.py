"""What the names of rows and columns say about them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..types import Array

_NO_VALUE = (
    *("", "?", ".", "--", "---", "'--", "–", "—", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "n.d.", "missing", "\\n"),
    *("unknown", "not available", "not applicable", "not reported", "not determined", "not evaluated", "no data"),
    *("not specified", "not collected", "not provided", "not recorded", "not known", "not assessed", "[not available]"),
    *("undetermined", "#n/a", "#value!", "#div/0!", "#num!", "#ref!", "#name?", "#null!", "#nv", "#wert!", "error"),
)
_MAY_BE_A_CLASS = ("null", "none", "nd", "-")
MISSING = frozenset(
    spell(word) for word in (*_NO_VALUE, *_MAY_BE_A_CLASS) for spell in (str, str.upper, str.title, str.capitalize)
) | {"NaN"}
"""The ways to write that there is no value. Among labels, a few of them can be a class: see `as_labels`."""

_PLACEHOLDER = re.compile(r"\[(not .*|unknown|discrepancy|pending|completed)\]|(missing|unknown): .*|-666|-999+")
_COMPANIONS = {
    "null": r"wt|wild.*|het.*|.*\+/[-+]|flox.*|.*mut(ant)?|.*sense|knock.*|ko|(p\.)?[a-z]\d{2,4}[a-z*]|delet.*",
    "none": r"(?!(normal|control|healthy|untreated|case|tumou?r|cancer)$).*",
    "nd": r"hfd|hf|wd|t[12]dm?",
    "-": r"\++",
}

_GENOTYPE = re.compile(r"(([a-z])\2)+")
_NOISE = re.compile(r"[\W_]+")


def bare(heading: str) -> str:
    """A heading without case, spaces and punctuation, so that "F635 Mean" equals R's "F635.Mean"."""
    return _NOISE.sub("", heading).lower()


def _heading(pattern: str) -> Callable[[str], bool]:
    """A test of a whole heading, in its bare form."""
    whole = re.compile(pattern)
    return lambda name: whole.fullmatch(bare(name)) is not None


_CLASS = (
    r"(a\d+|sample|tumou?r|cancer|cell|tissue|disease|class|molecular|histological)?"
    r"(class(es)?|labels?|(sub)?type|group|category|diagnosis|phenotype|condition|status|state|outcome|response|target)"
    r"|cancer|disease|genotype|histology|factorvalue.*"
)
_COVARIATE = (
    r"batch|age(at\w+|years)?|sex|gender|stage|grade|tissue|treatment|time|dose|event|split|replicate|[eg](weight|order)"
    r"|bmi|rin|(tumou?r)?(purity|size)|(weight|height)(kg|cm)?|lib(rary)?size|normfactors|sizefactor|vitalstatus"
    r"|(os|dfs|dss|pfs|rfs|survival)(time|days|months|years|status|event)?"
)
_SAMPLE_ID = (
    r"(samples?|patients?|subjects?|arrays?|geo)(ids?|names?|no|number|accession|barcode)?"
    r"|(assay|hybridi[sz]ation)name"
)
_PROBE_ID = (
    r"(probe(set)?s?|feature|spot|clone|image|transcript(cluster)?|reporter|compositeelement)(ids?|names?|ref|identifier)?"
    r"|idref|y?orf|uni?q?id|(target|tracking)id"
)
_DATABASE_ID = r"(ncbi)?(entrez|ensembl|locuslink|unigene|refseq|ncbi|hgnc|mgi|omim|genbank)(gene)?(ids?|no|number)?"
_SYMBOL = r"(pr|official|approved|associated|external)?((gene|hugo|hgnc|mgi)*symbols?|gene(short)?names?)"
_GENE_ID = rf"{_PROBE_ID}|{_DATABASE_ID}|{_SYMBOL}|genes?(ids?)?"
_ANY_ID = r"ids?|index|idx|row(names?|id)?|names?|no|nr|identifier|unnamed0|(gene)?accession(number)?|\w+ionref|scanref"
_DESCRIPTION = r"(gene)?(descriptions?|title|annotation)|notes?|comments?|\w*date"
_STATISTIC = (
    r"log2?(fc|foldchange)|foldchange|(adj(usted)?)?[pq]val(ue)?|padj|fdr|aveexpr|basemean\w*|lfcse|logcpm|stat"
)
_GENE_FACT = (
    r"chr(om(osome)?)?|seqnames?|strand|gid|pmid|gi|gc(content|percent)|arrayaddress(id)?|tax(on(omy)?)?id|width"
    r"|(gene|transcript|tx|exon(ic)?|cds|probe|chr(om)?|eff(ective)?)?(start|end|stop|length|position)(pos(ition)?)?(bp)?"
)
_SUMMARY = r"(grand|row|col(umn)?)?(totals?|sums?|means?|average|median)|total(counts?|reads)|sd|stdev"

is_class = _heading(_CLASS)
is_covariate = _heading(_COVARIATE)
is_sample_fact = _heading(f"{_CLASS}|{_COVARIATE}")
can_name_a_sample = _heading(f"{_CLASS}|treatment|tissue")
is_sample_id = _heading(_SAMPLE_ID)
is_symbol = _heading(_SYMBOL)
is_gene_id = _heading(_GENE_ID)
is_best_id = _heading(rf"{_SAMPLE_ID}|{_PROBE_ID}|id|(gene)?accession(number)?")
is_poor_id = _heading(f"{_DESCRIPTION}|{_GENE_FACT}|{_STATISTIC}|{_COVARIATE}")
is_gene_fact = _heading(_GENE_FACT)
is_statistic = _heading(_STATISTIC)
is_summary = _heading(_SUMMARY)
_is_known_id = _heading(f"{_SAMPLE_ID}|{_GENE_ID}|{_ANY_ID}")


def is_id(heading: str) -> bool:
    """A usual heading for ids, or any whose last word is "ID"."""
    return _is_known_id(heading) or re.search(r"([\W_](ID|[Ii]d)|[a-z]ID)s?\W*$", heading) is not None


def is_annotation(heading: str) -> bool:
    return any(test(heading) for test in (is_id, is_class, is_poor_id, is_summary))


READ_COUNTER = (
    r"_{0,2}(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)|X?__\w+|Unassigned_\w+"
    r"|N_(?:unmapped|multimapping|noFeature|ambiguous)|<(?:class|type) '\w+'>|\*"
)
"""Rows of reads that belong to no gene, as HTSeq, featureCounts, STAR, StringTie's prepDE and samtools name them."""
SAMPLE_NAME = re.compile(r"^(GSM\d|[SED]RR\d|TCGA|GTEX|sample|patient|subject|array|s_?\d+$)|\.(cel|bam)", re.I)
GENE_NAME = re.compile(r"_[as]t$|^(ENS[A-Z]*[GT]\d|ILMN_|A_\d+_P|[NX][MR]_\d|AFFX|gene|probe|g_?\d+$)|^hsa-", re.I)
_DERIVED = r"mean|avg|average|median|st?dev|%cv|(log2?)?fc|fold|[pq].?val(ue)?|fdr|padj|t.?test|score"
DERIVED = re.compile(rf"(?<![^\W_])({_DERIVED})(?![^\W_]|.?\d+$)|^(min|max)\W\w", re.I)
"""A word of a heading, as in "mean of controls", that marks a figure worked out from the samples."""
PROSE = re.compile(r":( |$)|\S \S+ \S")
SPREADSHEET_DAMAGE = re.compile(r"\d\d?-(Mar|Sep|Oct|Dec|Feb|Apr|Nov)(-\d+)?|\d\.\d+E\+\d+|\d{4}-\d\d-\d\d( 00:00:00)?")


def is_word(name: str) -> bool:
    """Lower-case letters and no digit: "purity", but not "TP53", "C1orf43" or "2-Sep"."""
    return name[:1].isalpha() and re.search("[a-z]{3}", name) is not None and re.search(r"\d", name) is None


def stem(name: str) -> str:
    """What the names in a series such as S1, S2, S3 have in common."""
    return re.sub(r"\d+", "0", name)


def distinct(names: Iterable[str], blank: str) -> list[str]:
    """Names with repeats told apart as "A", "A (2)". An empty one becomes `blank` and its position."""
    filled = [name or f"{blank} {position}" for position, name in enumerate(names, 1)]
    taken = set(filled)
    if len(taken) == len(filled):
        return filled
    seen: Counter[str] = Counter()
    for position, name in enumerate(filled):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            filled[position] = f"{name} ({seen[name]})"
    return filled


def as_labels(cells: Iterable[str], heading: str = "") -> list[str | None]:
    """The cells of one annotation, with None for each that says that the value is missing.

    "null" beside "wild type", or "-" beside "+", is a class. So is such a word where there is only one other class.
    """
    cells = list(cells)
    words = {cell: cell.strip().lower() for cell in set(cells)}
    present = {word for word in words.values() if word not in MISSING and not _PLACEHOLDER.fullmatch(word)}
    named = [word for word in present if not re.fullmatch(r"[-+]?[\d.,]+", word)]
    for word, companion in _COMPANIONS.items():
        fits = [re.fullmatch(companion, other) for other in named]
        is_null_genotype = word == "null" and re.search("genotype|allele|mutation|gst", heading, re.I)
        if named and (len(present) == 1 or is_null_genotype or (all if word == "none" else any)(fits)):
            present = present | {word} if sum(words[cell] == word for cell in cells) > (not any(fits)) else present
    return [cell if words[cell] in present else None for cell in cells]


def folded(label: str) -> str:
    """A label without its case, spacing and final full stop. In a genotype such as "Aa" the case is the meaning."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")
    return plain if _GENOTYPE.fullmatch(plain.casefold()) else plain.casefold()


def respellings(labels: Iterable[str]) -> dict[str, str]:
    """For each rarer way to write a label, the commonest."""
    usual: dict[str, str] = {}
    spellings = {label: usual.setdefault(folded(label), label) for label, _ in Counter(labels).most_common()}
    return {label: spelling for label, spelling in spellings.items() if label != spelling}


def distinct_genes(ids: Sequence[str], values: Array) -> list[str]:
    """Gene ids made distinct, whatever the order of the genes: of repeats, the one with the highest mean keeps the id.

    The others are "A (2)", "A (3)" in falling order. `values` is samples × genes.
    """
    ids = [name or "Unnamed gene" for name in ids] if any(ids) else ids
    counts = Counter(ids)
    repeats = [place for place, name in enumerate(ids) if name and counts[name] > 1]

    def rank(place: int) -> tuple[float, bytes]:
        present = values[:, place][~np.isnan(values[:, place])]
        return -present.mean() if present.size else np.inf, present.tobytes()

    if not repeats:
        return distinct(ids, "Gene")
    order = np.arange(len(ids))
    order[repeats] = sorted(repeats, key=rank)
    made = distinct((ids[place] for place in order.tolist()), "Gene")
    return [made[place] for place in np.argsort(order)]


def without_repeat_number(gene: str) -> str:
    """The id as the file had it: "TP53" for "TP53 (2)"."""
    return re.sub(r" \(\d+\)$", "", gene)
