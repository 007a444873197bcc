"""What the names of rows and columns say about them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

UNLABELLED = frozenset({"", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "-666"})

_NOISE = re.compile(r"[\W_]+")


def bare(heading: str) -> str:
    """A heading without case, spaces and punctuation, so that "F635 Mean" equals R's "F635.Mean"."""
    return _NOISE.sub("", heading).lower()


def _heading(pattern: str) -> Callable[[str], bool]:
    """A test of a whole heading, in its bare form."""
    whole = re.compile(pattern)
    return lambda name: whole.fullmatch(bare(name)) is not None


_CLASS = (
    r"(a\d+|sample|tumou?r|cancer|cell|tissue|disease|class)?"
    r"(class(es)?|labels?|(sub)?type|group|category|diagnosis|phenotype|condition|status|state|outcome|response|target)"
    r"|cancer|disease"
)
_COVARIATE = (
    r"batch|age(at\w+|years)?|sex|gender|stage|grade|tissue|treatment|time|dose|event|split|replicate|[eg](weight|order)"
    r"|bmi|rin|(tumou?r)?(purity|size)|(weight|height)(kg|cm)?"
    r"|(os|dfs|pfs|rfs|survival)(time|days|months|years|status|event)?"
)
_SAMPLE_ID = r"(samples?|patients?|subjects?|arrays?|geo)(ids?|names?|no|number|accession)?"
_PROBE_ID = r"(probe(set)?s?|feature|spot|clone|image|transcript(cluster)?|reporter)(ids?|names?)?|idref|y?orf|uni?q?id"
_DATABASE_ID = r"(entrez|ensembl|locuslink|unigene|refseq)(gene)?(ids?)?"
_GENE_ID = rf"{_PROBE_ID}|{_DATABASE_ID}|(gene|hugo|hgnc)?symbols?|genes?(ids?|names?)?"
_ANY_ID = r"ids?|index|idx|row(names?|id)?|names?|no|identifier|unnamed0|(gene)?accession(number)?"
_DESCRIPTION = r"(gene)?(descriptions?|title|annotation)|notes?|comments?"
_GENE_FACT = (
    r"chr(om(osome)?)?|start|end|stop|strand|(gene)?length|position|gid|pmid"
    r"|log2?(fc|foldchange)|foldchange|(adj)?[pq]val(ue)?|padj|fdr|aveexpr|basemean"
)
_SUMMARY = r"(grand)?totals?|sum|mean|average|median|sd|stdev"

is_class = _heading(_CLASS)
is_covariate = _heading(_COVARIATE)
can_name_a_sample = _heading(f"{_CLASS}|treatment|tissue")
is_sample_id = _heading(_SAMPLE_ID)
is_gene_id = _heading(_GENE_ID)
is_id = _heading(f"{_SAMPLE_ID}|{_GENE_ID}|{_ANY_ID}")
is_best_id = _heading(rf"{_SAMPLE_ID}|{_PROBE_ID}|id|(gene)?accession(number)?")
is_poor_id = _heading(f"{_DESCRIPTION}|{_GENE_FACT}|{_COVARIATE}")
is_summary = _heading(_SUMMARY)
is_annotation = _heading(
    "|".join((_CLASS, _COVARIATE, _SAMPLE_ID, _GENE_ID, _ANY_ID, _DESCRIPTION, _GENE_FACT, _SUMMARY))
)

QUALITY = re.compile(r"detection|(?:\b|_)(?:p[-._ ]?val(?:ue)?|calls?|flags?)\b|bead_std|nbeads|narrays", re.I)
SAMPLE_NAME = re.compile(r"^(GSM\d|TCGA|sample|patient|subject|array|s_?\d+$)|\.cel", re.I)
GENE_NAME = re.compile(r"_[as]t$|^(ENS[A-Z]*[GT]\d|ILMN_|A_\d+_P|[NX][MR]_\d|AFFX|gene|probe|g_?\d+$)", re.I)
PROSE = re.compile(r":( |$)|\S \S+ \S")
SPREADSHEET_DAMAGE = re.compile(r"\d\d?-(Mar|Sep|Oct|Dec|Feb|Apr|Nov)(-\d+)?|\d\.\d+E\+\d+|\d{4}-\d\d-\d\d( 00:00:00)?")


def is_word(name: str) -> bool:
    """Lower-case letters and no digit: "purity", but not "TP53", "C1orf43" or "2-Sep"."""
    return name[:1].isalpha() and re.search("[a-z]{3}", name) is not None and re.search(r"\d", name) is None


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
