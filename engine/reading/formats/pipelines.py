"""What sequencing pipelines write: a file for each sample, of genes or of transcripts.

Transcripts are summed to genes as tximport does it (Soneson, Love and Robinson 2015, F1000Research 4:1521).
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from ...core import names
from ...core.expression import ExpressionData
from ...errors import InputError
from ...types import Array
from ...wording import counted, listing
from ..assemble import Read, finish
from ..limits import MAX_SAMPLES, MAX_VALUES, check
from ..options import Reading
from ..tables.parse import parse, parse_text, refuse_grouped_digits
from ..tables.table import EDGE, Text, TextTable, counts_up, find_table, is_number, sniff, spread, trimmed

FILE_A_SAMPLE = "one file for each sample"
LENGTH_SCALED = "length-scaled counts"

_STRANDS = ("unstranded", "stranded_first", "stranded_second")
_STRANDED_SHARE = 0.8  # unstranded libraries have about half of their reads on each strand, and stranded ones over 0.9
_ENDING = re.compile(
    r"([._-]?(quant(\.genes)?\.sf|abundance|ReadsPerGene\.out|Aligned\.[\w.]+|(genes|isoforms)\.results"
    r"|rna_seq\.augmented_star_gene_counts)|[._-](htseq|(feature|gene|raw|read)?_?counts?|quant|salmon|kallisto|rsem)"
    r"|\.(txt|tsv|csv|tab|out|sf|sorted|[bs]am|gz|bz2|xz))+$",
    re.I,
)
_GENE_IN_ID = (
    r"^[^|]+\|(?P<gene>ENS[^|]+)\|(?:[^|]*\|){3}(?P<symbol>[^|]*)",  # GENCODE
    r"^(?P<gene>.+_g\d+)_i\d+$",  # Trinity
    r"^(?P<gene>M?STRG\.\d+|AT[1-5CM]G\d{5})\.\d+$",  # StringTie and TAIR
)
_TRANSCRIPT_ID = r"ENS[A-Z]*T\d{11}|[NX][MR]_\d+|FBtr\d+"
_GTF_ATTRIBUTE = r'\b{} "+([^"]+)"'


@dataclass(frozen=True)
class Program:
    """The headings in a program's output. The first of `quantities` is the count of reads, if it gives one."""

    name: str
    ids: str
    quantities: tuple[str, ...]
    length: str = ""
    has_transcripts: bool = False

    @property
    def numbers(self) -> list[str]:
        return list(filter(None, (*self.quantities, self.length)))


_RSEM = ("expected_count", "TPM", "FPKM")
_STAR = Program("STAR", "gene_id", _STRANDS)
_HTSEQ = Program("HTSeq", "gene_id", ("count",))
_ANY = replace(_HTSEQ, name="Table")
_PROGRAMS = (
    Program("salmon", "Name", ("NumReads", "TPM"), "EffectiveLength", has_transcripts=True),
    Program("kallisto", "target_id", ("est_counts", "tpm"), "eff_length", has_transcripts=True),
    Program("RSEM", "transcript_id", _RSEM, "effective_length", has_transcripts=True),
    Program("RSEM", "gene_id", _RSEM, "effective_length"),
    Program("StringTie", "Gene ID", ("TPM", "FPKM", "Coverage")),
    replace(_STAR, quantities=(*_STRANDS, "tpm_unstranded", "fpkm_unstranded")),  # as the GDC serves it
)


@dataclass(frozen=True, eq=False)
class SampleFile:
    """One sample's `numbers` by id. `genes` has the gene of each row, and its symbol, as far as they are known."""

    path: str
    program: Program
    numbers: pd.DataFrame
    genes: pd.DataFrame
    heading: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: str, data: ExpressionData) -> "SampleFile":
        """A matrix of one sample, in whatever format it came."""
        heading = "" if data.values.index[0] == "Sample 1" else data.values.index[0]
        return cls(path, _ANY, data.values.T.set_axis(list(_ANY.quantities), axis=1), data.genes, heading)

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def sharing_ids(self, other: "SampleFile | None") -> "SampleFile":
        """With the very ids of another file, if they are equal. They take more memory than the numbers do."""
        if other is None or not (self.genes.equals(other.genes) and self.numbers.index.equals(other.numbers.index)):
            return self
        return replace(self, numbers=self.numbers.set_axis(other.numbers.index), genes=other.genes)


def read_sample_file(path: str, text: Text) -> SampleFile | None:
    """None unless the text is what one of these programs writes for a sample."""
    if not (found := _headed_table(text) or _bare_table(text)):
        return None
    program, table = found
    about = ({"gene_id": "gene"} if program.has_transcripts else {}) | {"gene_name": "symbol"}
    about = {heading: title for own, title in about.items() if (heading := table.find(own))}
    ids, *places = (table.place(table.find(heading) or heading) for heading in (program.ids, *program.numbers))
    edges = {row: table.padded(row)[ids] for row in spread(table.rows, 1, EDGE)}
    if counters := {row: cell for row, cell in edges.items() if not cell or _is_counter(cell)}:
        table = replace(table, rows=[row for row in table.rows if row not in counters])
    refuse_grouped_digits(table, places)
    block = parse(table, text=(ids, *map(table.place, about)), numbers=places)
    index = pd.Index(block.text[ids], dtype="str")
    genes = pd.DataFrame({title: block.text[table.place(own)] for own, title in about.items()}, index, dtype="str")
    notes = (f"Rows of counters were left out: {listing(counters.values())}.",) * any(counters.values())
    return SampleFile(
        path, program, pd.DataFrame(block.values, index, program.numbers), genes.mask(genes == ""), notes=notes
    )


def _headed_table(text: Text) -> tuple[Program, TextTable] | None:
    top = names.bare("".join(line[:300] for line in text.head[:10]))
    for program in _PROGRAMS:
        wanted = [*map(names.bare, (program.ids, *program.numbers))]
        if all(heading in top for heading in wanted):
            table = find_table(text, partial(_has_each_once, wanted))
            if _has_each_once(wanted, table.header):
                return program, table
    return None


def _has_each_once(wanted: list[str], cells: list[str]) -> bool:
    headings = Counter(map(names.bare, cells))
    return all(headings[heading] == 1 for heading in wanted)


def _bare_table(text: Text) -> tuple[Program, TextTable] | None:
    """STAR and HTSeq write no headings. They are known by their counters of reads that belong to no gene."""
    if max(len(text.rows[place].line) for place in (0, -1)) > 200:
        return None
    start = next((place for place, line in enumerate(text.head) if line.lstrip(' "').startswith("N_unmapped")), 0)
    table = TextTable(text.name, sniff(text.rows), [], text.rows[start:], text.progress)
    first, last = (trimmed(table.cells(table.rows[place])) for place in (0, -1))
    if len(first) < 2 or not is_number(first[-1]) or names.is_id(first[0]):
        return None
    if len(first) == 4:
        star = replace(table, header=[_STAR.ids, *_STRANDS])
        if (first[0] == "N_unmapped" and len(set(first[1:])) == 1) or _are_strands(star):  # three samples would differ
            return _STAR, star
    if start or len(last) != len(first) or any(map(is_number, first[1:-1])):
        return None
    attributes = [f"attribute {place}" for place in range(2, len(first))]  # what HTSeq's --additional-attr adds
    table = replace(table, header=[_HTSEQ.ids, *attributes, *_HTSEQ.quantities])
    if last[0].startswith("__"):
        return _HTSEQ, table
    return (_ANY, table) if not attributes and len(text.rows) > MAX_SAMPLES else None  # too long for a sample sheet


def _are_strands(table: TextTable) -> bool:
    """Whether the first count is about the sum of the other two, as in STAR's table with its counters cut off."""
    both, *each = table.numbers([1, 2, 3]).T
    is_sum = np.abs(both - sum(each)) <= 0.02 * both
    return bool(np.count_nonzero(both > 20) > 10 and is_sum[both > 20].mean() > 0.7)


def _is_counter(cell: str) -> bool:
    return re.fullmatch(names.READ_COUNTER, cell) is not None or (names.is_summary(cell) and cell != "SD")


def with_gene_table(file: SampleFile, text: Text) -> SampleFile | None:
    """The file with each transcript's gene, from a GTF file or a table. None if the text is neither for these ids."""
    if not file.program.has_transcripts:
        return None
    wanted, columns = _without_version(file.numbers.index), _gene_table(text)
    found = [
        wanted.isin(keys := _without_version(pd.Index(cells))).sum() * (keys.nunique() > 0.9 * len(keys))
        for cells in columns
    ]
    if 4 * max(found, default=0) <= len(wanted):
        return None
    others = [cells for cells, count in zip(columns, found, strict=True) if not count and not counts_up(cells[1:9])]
    others.sort(key=lambda cells: ("gene" not in cells[0].lower(), names.is_symbol(cells[0])))
    if not others:
        return None
    table = pd.DataFrame({"gene": others[0]}, _without_version(pd.Index(columns[np.argmax(found)])), dtype="str")
    if symbols := [cells for cells in others[1:] if names.is_symbol(cells[0]) or len(others) == 2]:
        table["symbol"] = symbols[0]
    genes = table[~table.index.duplicated()].reindex(wanted).set_axis(file.numbers.index)
    return replace(file, genes=genes.mask(genes.isin(names.MISSING)), notes=(f"The genes are those of {text.name}.",))


def as_transcripts(data: ExpressionData) -> SampleFile | None:
    """The ids of a merged matrix, if they are those of transcripts whose values can be summed."""
    ids = data.genes.index
    some = ids[:: len(ids) // 500 + 1]
    if sum(some.str.match(own).mean() for own in (*_GENE_IN_ID, _TRANSCRIPT_ID)) < 0.5 or data.scale == "log":
        return None
    genes = data.genes.rename(columns={"gene_id": "gene", "gene_name": "symbol"})
    genes = genes.loc[:, ~genes.columns.duplicated()].filter(["gene", "symbol"] * ("gene" in genes))
    return SampleFile(data.name, replace(_ANY, has_transcripts=True), pd.DataFrame(index=ids), genes.mask(genes == ""))


def summed_to_genes(data: ExpressionData, transcripts: SampleFile) -> ExpressionData:
    notes = [*data.notes, *transcripts.notes]
    if (genes := _genes(transcripts, notes)) is None:
        return replace(data, notes=tuple(notes))
    about = _about(genes)
    values = pd.DataFrame(_summed(data.values.to_numpy(), genes), data.values.index, about.index.rename(None))
    return replace(data, values=values, genes=about, notes=tuple(notes))


def _about(genes: pd.DataFrame) -> pd.DataFrame:
    return genes.groupby("gene", sort=False).first().rename(columns={"symbol": "Gene symbol"})


def is_gtf(text: Text) -> bool:
    return any(re.search(_GTF_ATTRIBUTE.format("gene_id"), line) for line in text.head)


def _gene_table(text: Text) -> list[list[str]]:
    """Each column from its heading down."""
    if is_gtf(text):
        lines, keys = pd.Series([row.line for row in text.rows], dtype="str"), ("transcript_id", "gene_id", "gene_name")
        lines = (
            lines[lines.str.contains("\ttranscript\t")]
            if any("\ttranscript\t" in line for line in text.head)
            else lines
        )
        table = pd.concat({key: lines.str.extract(_GTF_ATTRIBUTE.format(key))[0] for key in keys}, axis=1)
        return [
            [key, *cells.fillna("")] for key, cells in table.drop_duplicates(keys[0]).items() if cells.notna().any()
        ]
    plain = find_table(text)
    return [[top, *cells] for top, cells in zip(plain.header, parse_text(plain), strict=True)] if plain.rows else []


def _without_version(ids: pd.Index) -> pd.Index:
    """Only Ensembl and RefSeq are known to mean a version by ".2"."""
    return ids.astype("str").str.replace(r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)[.|].*", r"\1", regex=True)


def preferred(files: Sequence[SampleFile]) -> list[SampleFile]:
    """Where salmon or RSEM wrote a sample's genes beside its transcripts, only the genes."""
    paths = {file.path for file in files}
    twins = {
        path: re.sub(r"isoforms(?=\.results)|(?<=quant\.)(?=sf)", lambda m: "genes" if m[0] else "genes.", path)
        for path in paths
    }
    return [file for file in files if twins[file.path] == file.path or twins[file.path] not in paths]


def join_samples(files: Sequence[SampleFile], wanted: str | None) -> Read:
    """One matrix of the quantity that is `wanted`, or else of read counts. The first file tells the genes."""
    first, program = files[0], files[0].program
    name = _name(files)
    check(name, len(files) * len(first.numbers), 2 * MAX_VALUES, "values")
    tables, notes = [_in_order(file, first) for file in files], list(first.notes)
    choices = (*program.quantities, *(LENGTH_SCALED,) * bool(program.length))
    if wanted and wanted not in choices:
        raise InputError(f"{name} has no quantity “{wanted}”. It has {listing(choices)}.")

    def stacked(heading: str) -> Array:
        return np.array([table[heading].to_numpy() for table in tables])

    quantity, genes = wanted or (_strand(tables, notes) if program.name == "STAR" else choices[0]), _genes(first, notes)
    if quantity == LENGTH_SCALED:
        counts, abundances = map(stacked, program.quantities[:2])
        values = _length_scaled(counts, abundances, stacked(program.length), genes)
    else:
        values = _summed(stacked(quantity), genes)
    about = first.genes if genes is None else _about(genes)
    about = about.rename(columns={"symbol": "Gene symbol"}).rename_axis(first.genes.index.name)
    samples = pd.DataFrame(index=_sample_names(files))
    data = ExpressionData(pd.DataFrame(values, copy=False), samples, about, name, name, tuple(notes))
    kind = f"{program.name}, {FILE_A_SAMPLE}"
    return finish(data), Reading(format=kind, quantity=quantity * (len(choices) > 1), quantities=choices)


def _name(files: Sequence[SampleFile]) -> str:
    """That of the one file, or of the folder or archive that the files came in, if they did."""
    if len(files) == 1:
        return files[0].name
    top, *others = {file.path.partition("/")[0] for file in files}
    return top if top and not others else f"{files[0].name} and {counted(len(files) - 1, 'other file')}"


def _in_order(file: SampleFile, first: SampleFile) -> pd.DataFrame:
    """A file's numbers in the rows of the first."""
    ids, own = first.numbers.index, file.numbers.index
    if file.program.quantities != first.program.quantities:
        raise InputError(f"{first.name} and {file.name} come from different programs. Give the files of one program.")
    if own.equals(ids):
        return file.numbers
    if len(odd := ids.symmetric_difference(own)) or not (own.is_unique and ids.is_unique):
        shown = [one.path if first.name == file.name else one.name for one in (first, file)]
        raise InputError(
            f"{shown[0]} and {shown[1]} do not list the same genes: they have {len(ids):,} and {len(own):,} rows, "
            f"and differ in {listing(odd, 3) or 'their repeats'}. One may be cut short, or of another annotation."
        )
    return file.numbers.reindex(ids)


def _strand(tables: Sequence[pd.DataFrame], notes: list[str]) -> str:
    """STAR counts in all three ways. The unstranded count suits any library, so it is taken unless all are stranded."""
    totals = np.array([table[list(_STRANDS[1:])].sum() for table in tables])
    shares = (totals / np.maximum(totals.sum(axis=1, keepdims=True), 1))[totals.any(axis=1)].min(axis=0, initial=1)
    if not totals.any() or shares.max() < _STRANDED_SHARE:
        notes.append(
            "Of STAR's three counts, the unstranded one was read, since the reads do not all keep to one strand."
        )
        return _STRANDS[0]
    strand = ("first", "second")[shares.argmax()]
    notes.append(
        f"Of STAR's three counts, the {strand} strand's was read: it has at least {shares.max():.0%} of the reads."
    )
    return f"stranded_{strand}"


def _genes(file: SampleFile, notes: list[str]) -> pd.DataFrame | None:
    """Each transcript's gene. None where the rows are genes already, or where their genes are not known."""
    if not file.program.has_transcripts or ".genes." in file.name:
        return None
    ids, genes = file.numbers.index.to_series(), file.genes
    for pattern in () if "gene" in genes else _GENE_IN_ID:
        if ids[:: len(ids) // 500 + 1].str.match(pattern).any():
            genes = ids.str.extract(pattern)
            genes["gene"] = genes["gene"].fillna(ids)  # a spike-in is a gene of its own
    if "gene" not in genes:
        notes.append(
            "The rows are transcripts. To sum them to genes, add a table of transcripts and genes, or the GTF file."
        )
        return None
    notes.append(
        f"{counted(genes['gene'].count(), 'transcript')} were summed to {counted(genes['gene'].nunique(), 'gene')}."
    )
    if len(lost := ids[genes["gene"].isna().to_numpy()]):
        notes.append(f"Transcripts of no known gene ({len(lost):,}) were left out: {listing(lost, 3)}.")
    return genes


def _summed(values: Array, genes: pd.DataFrame | None) -> Array:
    if genes is None:
        return values
    codes = genes["gene"].factorize()[0] + 1
    return np.array([np.bincount(codes, sample)[1:] for sample in values])


def _length_scaled(counts: Array, abundances: Array, lengths: Array, genes: pd.DataFrame | None) -> Array:
    """tximport's lengthScaledTPM, in which a switch to a longer isoform does not pass for more of the gene."""
    if genes is not None:
        counts, lengths, abundances = (_summed(values, genes) for values in (counts, lengths * abundances, abundances))
        is_known = (abundances > 0) & (lengths > 0)
        logs = np.log(np.divide(lengths, abundances, out=np.ones_like(lengths), where=is_known))
        lengths = np.exp(np.where(is_known, logs, logs.sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)))
    scaled = abundances * lengths.mean(axis=0)
    return scaled * (counts.sum(axis=1) / np.maximum(scaled.sum(axis=1), 1e-300))[:, None]


def _sample_names(files: Sequence[SampleFile]) -> list[str]:
    """The first that tells the samples apart: the files' headings, their names, or those of their folders."""
    paths = [PurePosixPath(file.path) for file in files]
    levels = [[PurePosixPath(file.heading).name for file in files], [path.name for path in paths]]
    levels += [[path.parents[up].name for path in paths] for up in range(min(len(path.parents) for path in paths))]
    for level in levels:
        for found in ([_ENDING.sub("", name) for name in level], level):
            if all(found) and len(set(found)) == len(found) and (found is not level or len(files) > 1):
                return found
    if len(files) > 1:
        raise InputError(
            f"Several files are called {listing([files[0].name])}, so their samples cannot be told apart. "
            "Name each after its sample, or give a zip archive with each sample's folder in it."
        )
    return [""]
