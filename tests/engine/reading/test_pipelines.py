"""A file for each sample, as sequencing pipelines write them, and the tables that people make of those."""

import gzip
import io
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.data.read import ReadOptions, read_expression, read_files
from engine.errors import InputError
from engine.reading.source import in_memory

FILES = Path(__file__).parent / "pipelines"
SAMPLES = ["wt_1", "wt_2", "wt_10", "ko_1"]
RANDOM = np.random.default_rng(0)
GENES = [f"ENSG{number:011}" for number in range(1, 41)]
COUNTS = pd.DataFrame(
    RANDOM.poisson(np.exp(RANDOM.normal(5, 1.5, (40, 1)) + RANDOM.normal(0, 0.3, (40, 4)))), GENES, SAMPLES
)
SHEET = "sample,group\nko_1,ko\nwt_1,wt\nwt_2,wt\nwt_10,wt\n"


def upload(name, text):
    return in_memory(name, text.encode())


def rows(template, counts):
    return "".join(
        template.format(gene=gene, n=n, few=n // 30, all=n + n // 30, half=n // 2) + "\n" for gene, n in counts.items()
    )


def star(template):
    top = "".join(f"N_{name}\t900\t900\t900\n" for name in ("unmapped", "multimapping", "noFeature", "ambiguous"))
    return lambda sample, counts: top + rows(template, counts)


WRITERS = {
    "{}.htseq.txt": lambda _, counts: rows("{gene}\t{n}", counts) + "__no_feature\t90\n__ambiguous\t4\n",
    "{}_counts.tsv": lambda _, counts: rows("{gene}\t{n}", counts),
    "{}.csv": lambda _, counts: "gene,count\n" + rows("{gene},{n}", counts),
    "{}.txt": lambda _, counts: rows("{gene}\tname\t{n}", counts) + "__no_feature\t\t90\n",
    "{}_ReadsPerGene.out.tab": star("{gene}\t{all}\t{few}\t{n}"),
    "{}ReadsPerGene.out.tab": star("{gene}\t{all}\t{n}\t{few}"),
    "star/{}/ReadsPerGene.out.tab": star("{gene}\t{n}\t{half}\t{half}"),
    "{}.tab": lambda _, counts: rows("{gene}\t{all}\t{few}\t{n}", counts),
    "{}_abundance.csv": lambda _, counts: (
        "Made-up title\nTARGET_ID;LENGTH;EFF_LENGTH;EST_COUNTS;TPM\n" + rows("{gene};900;750,5;{n},0;1,5", counts)
    ),
    "{}.tsv": lambda _, counts: (
        "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\n"
        + rows("{gene}\tX\tchr1\t+\t11\t90\t{few}.5\t{half}.5\t{n}.0", counts)
    ),
    "{}.featureCounts.txt": lambda sample, counts: (
        f"# Program:featureCounts v2.0.6; Command:x\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tbam/{sample}.sorted.bam\n"
        + rows("{gene}\t1;1\t11;90\t40;120\t+;+\t61\t{n}", counts)
    ),
    "{}.genes.results": lambda _, counts: (
        "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n"
        + rows("{gene}\tENST1,ENST2\t900\t750.5\t{n}.00\t{few}.5\t{half}.5", counts)
    ),
    "{}.rna_seq.augmented_star_gene_counts.tsv": lambda _, counts: (
        "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second\t"
        "tpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\nN_unmapped\t\t\t9\t9\t9\t\t\t\n"
        + rows("{gene}\tX\tlncRNA\t{n}\t{half}\t{half}\t1.5\t2.5\t3.5", counts)
    ),
}


def written(pattern, samples=SAMPLES):
    return {pattern.format(sample): WRITERS[pattern](sample, COUNTS[sample]) for sample in samples}


def assert_holds(data, counts=COUNTS):
    assert (sorted(data.values.index), list(data.values.columns)) == (sorted(counts), list(counts.index))
    np.testing.assert_array_equal(data.values.loc[counts.columns], counts.T)


@pytest.mark.parametrize("pattern", WRITERS)
def test_a_file_for_each_sample_is_one_matrix(pattern):
    data, _ = read_files([upload("samples.csv", SHEET), *(upload(*file) for file in written(pattern).items())])
    assert_holds(data)
    assert list(data.samples[data.label]) == ["wt", "wt", "wt", "ko"]


@pytest.mark.parametrize("pattern", WRITERS)
def test_two_such_files_are_two_samples_and_no_split(pattern):
    data, _ = read_files([upload(*file) for file in written(pattern, SAMPLES[:2]).items()])
    assert_holds(data, COUNTS[SAMPLES[:2]])
    assert "split" not in data.samples


@pytest.mark.parametrize("packing", ["", "zip", "gztar"])
def test_a_folder_or_an_archive_is_read_whatever_else_it_holds(tmp_path, packing):
    others = {"samples.csv": SHEET, "wt_1.bam": "\0\0", "wt_1.Log.final.out": "x", "done": "", "run.sh": "echo a b\n"}
    for name, text in (written("star/{}/ReadsPerGene.out.tab") | others).items():
        (path := tmp_path / "run" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    data = read_expression(
        shutil.make_archive(tmp_path / "all", packing, tmp_path / "run") if packing else tmp_path / "run"
    )
    assert_holds(data)
    assert list(data.samples["group"].items()) == [("ko_1", "ko"), ("wt_1", "wt"), ("wt_2", "wt"), ("wt_10", "wt")]
    assert data.name.startswith("all." if packing else "run")
    assert "“run.sh”" in data.notes[-1]


def test_geos_archive_of_raw_files_takes_its_labels_from_the_series_matrix():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for number, (name, text) in enumerate(written("{}.htseq.txt").items(), 1):
            member, packed = tarfile.TarInfo(f"GSM{number}_{name}.gz"), gzip.compress(text.encode())
            member.size = len(packed)
            archive.addfile(member, io.BytesIO(packed))
    data, _ = read_files([content, upload("series.txt", series(range(4)))])
    assert list(data.samples[data.label]) == ["wild", "wild", "wild", "mutant"]


def series(titles, descriptions="abcd"):
    lines = [
        ["!Series_title", "A study"],
        ["!Sample_title", *map(str, titles)],
        ["!Sample_geo_accession", "GSM1", "GSM2", "GSM3", "GSM4"],
        ["!Sample_characteristics_ch1", *["genotype: wild"] * 3, "genotype: mutant"],
        ["!Sample_description", *descriptions],
        ["!series_matrix_table_begin"],
        ["ID_REF", "GSM1", "GSM2", "GSM3", "GSM4"],
        ["!series_matrix_table_end"],
    ]
    return "".join("\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n" for key, *cells in lines)


@pytest.mark.parametrize(
    ("headings", "sheet"),
    [
        (["GSM1", "GSM2", "GSM3", "GSM4"], series("ABCD")),
        (SAMPLES, series(SAMPLES)),
        (SAMPLES, series("ABCD", [f"Library name: {name}" for name in SAMPLES])),
    ],
    ids=["accession", "title", "library name"],
)
def test_a_series_matrix_is_the_sample_sheet_of_counts(headings, sheet):
    files = (
        upload("counts.tsv", COUNTS.set_axis(headings, axis=1).iloc[:, ::-1].to_csv(sep="\t")),
        upload("GSE1.txt", sheet),
    )
    for data in (read_expression(*files), read_files(files[::-1])[0]):
        assert (data.label, list(data.samples["genotype"])) == ("genotype", ["mutant", "wild", "wild", "wild"])


def test_genes_are_matched_by_id_and_a_file_that_lacks_some_is_named():
    first, second = written("{}.htseq.txt", SAMPLES[:2]).items()
    turned = WRITERS["{}.htseq.txt"]("", COUNTS["wt_2"][::-1])
    assert_holds(read_files([upload(*first), upload(second[0], turned)])[0], COUNTS[SAMPLES[:2]])
    with pytest.raises(InputError, match=r"wt_2\.htseq\.txt do not list the same genes"):
        read_files([upload(*first), upload(second[0], second[1].split("\n", 5)[-1])])


def test_files_that_cannot_be_told_apart_or_that_differ_in_kind_are_refused():
    salmon = [upload("quant.sf", path.read_text()) for path in FILES.glob("salmon/*/quant.sf")]
    with pytest.raises(InputError, match="cannot be told apart"):
        read_files(salmon)
    with pytest.raises(InputError, match="different programs"):
        read_files([salmon[0], FILES / "kallisto/wt_2/abundance.tsv"])


def test_three_samples_merged_from_stars_files_are_not_its_three_strands():
    table = COUNTS.iloc[:, :3].to_csv(sep="\t").replace("\n", "\nN_unmapped\t900\t700\t800\n", 1)
    assert_holds(read_expression(upload("merged.tab", table)), COUNTS.iloc[:, :3])


def test_counts_whose_points_may_group_thousands_are_refused():
    with pytest.raises(InputError, match="could also be over a thousand"):
        read_expression(upload("a.txt", "A\t1.234\nB\t567\nC\t891\nD\t345\n__no_feature\t9\n"))


def test_stars_count_is_the_unstranded_one_for_mixed_libraries_and_can_be_chosen():
    texts = written("{}_ReadsPerGene.out.tab", ["wt_1"]) | written("star/{}/ReadsPerGene.out.tab", ["wt_2"])
    files = [upload(name.replace("/", "_"), text) for name, text in texts.items()]
    assert read_files(files)[1].quantity == "unstranded"
    data, _ = read_files(files, options=ReadOptions(quantity="stranded_first"))
    assert list(data.values.iloc[1]) == list(COUNTS["wt_2"] // 2)


@pytest.mark.parametrize("what", ["counts", "tpm", "scaled"])
@pytest.mark.parametrize("program", ["salmon", "kallisto", "rsem"])
def test_transcripts_are_summed_as_tximport_does(program, what):
    quantity = {"counts": None, "tpm": "tpm" if program == "kallisto" else "TPM", "scaled": "length-scaled counts"}[
        what
    ]
    data, _ = read_files([FILES / program, FILES / "tx2gene.csv"], options=ReadOptions(quantity=quantity))
    expected = pd.read_csv(FILES / "tximport.csv", index_col=[0, 1, 2]).sort_index().loc[program, what].T
    assert data.values.shape == expected.shape
    np.testing.assert_allclose(data.values.loc[expected.index, expected.columns], expected, rtol=1e-12)
    assert "no known gene (1)" in data.notes[-1]


def salmon(sample, ids):
    lines = (f"{own}\t900\t750\t1.5\t{2**place}\n" for place, own in enumerate(ids))
    return upload(f"{sample}/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads\n" + "".join(lines))


@pytest.mark.parametrize(
    ("ids", "table", "genes"),
    [
        (
            [f"ENST{n}.1|ENSG{g}.4|-|-|X-20{n}|X{g}|900|lncRNA|" for n, g in enumerate("121")],
            "",
            ["ENSG1.4", "ENSG2.4"],
        ),
        (
            ["TRINITY_DN1_c0_g1_i1", "TRINITY_DN1_c0_g2_i1", "TRINITY_DN1_c0_g1_i2"],
            "",
            ["TRINITY_DN1_c0_g1", "TRINITY_DN1_c0_g2"],
        ),
        (["AT1G01010.1", "AT1G01020.1", "AT1G01010.2"], "", ["AT1G01010", "AT1G01020"]),
        (["Y74.1", "Y74.2", "Y74.3"], "Y74.1\ta\tA\nY74.2\tb\tB\nY74.3\ta\tA\n", ["a", "b"]),
        (
            ["ENST1", "ENST2", "ENST3"],
            "Gene name,Gene stable ID,Transcript stable ID\nA,a,ENST1.7\nB,b,ENST2.1\nA,a,ENST3.1\n",
            ["a", "b"],
        ),
        (
            ["t1", "t2", "t3"],
            "".join(
                f'1\tx\texon\t1\t9\t.\t+\t.\tgene_id "{g}"; transcript_id "t{n}";\n'
                for g, n in ("a1", "a1", "b2", "a3")
            ),
            ["a", "b"],
        ),
    ],
    ids=["GENCODE", "Trinity", "TAIR", "no headings", "BioMart", "GTF"],
)
def test_the_genes_of_transcripts_come_from_their_ids_or_a_table(ids, table, genes):
    data, _ = read_files([salmon("a", ids), salmon("b", ids), *([upload("genes.txt", table)] if table else [])])
    assert data.values.loc["b"].to_dict() == dict(zip(genes, [5, 2], strict=True))


def test_rsem_names_the_genes_itself_and_other_transcripts_stay_as_they_are():
    assert read_expression(FILES / "rsem").values.shape == (3, 6)
    data = read_expression(FILES / "salmon")
    assert data.values.shape == (3, 14) and "add a table" in data.notes[-1]


def results(**columns):
    tests = {name: RANDOM.random(40).round(4) for name in ("log2FoldChange", "pvalue", "padj")}
    return COUNTS.assign(**columns, **tests)


NORMALISED, MEAN = (COUNTS / [0.8, 1.1, 1.3, 0.9]).round(1), COUNTS.mean(axis=1).round()
MERGED = {
    "normalised and means": results(**NORMALISED.add_prefix("norm."), baseMean=MEAN, wt=MEAN, ko=MEAN),
    "means beside the samples": results(wt=MEAN, baseMeanA=MEAN),
    "named after the contrast": results(wt=MEAN).rename(
        columns=lambda own: f"ko_vs_wt.{own}" if own[0] in "lp" else own
    ),
    "dispersions": results().assign(dispGeneEst=MEAN / 999, dispFit=MEAN / 998, maxCooks=MEAN / 97),
    "transformed": COUNTS.join(np.log2(NORMALISED + 1).round(3).add_suffix("_vst")),
    "prepDE": pd.concat([COUNTS, COUNTS.sum().to_frame("<class 'str'>").T]),
    "idxstats": pd.concat([COUNTS, COUNTS.sum().to_frame("*").T]),
    "RSEM": COUNTS.assign(**{"transcript_id(s)": [f"ENST{n}" for n in range(40)]}).iloc[:, [4, 0, 1, 2, 3]],
    "transcript lists": COUNTS.assign(transcript_ids=[f"T{n},U{n}" for n in range(40)]).iloc[:, [4, 0, 1, 2, 3]],
}


@pytest.mark.parametrize("kind", MERGED)
def test_only_the_counts_of_a_merged_table_are_samples(kind):
    assert_holds(read_expression(upload("table.csv", MERGED[kind].to_csv(index_label="gene_id"))))


TRANSCRIPTS = [(f"ENST{n:011}.1", f"ENSG{n // 3:011}") for n in range(300)]
READS = np.random.default_rng(0).poisson(np.geomspace(0.5, 900, 300)[:, None], (300, 4))


def merged(ids, heading="tx", last=""):
    lines = (f"{own},{','.join(map(str, reads))}\n" for own, reads in zip(ids, READS, strict=True))
    return upload("merged.csv", f"{heading},wt_1,wt_2,ko_1,ko_2\n{''.join(lines)}{last}")


@pytest.mark.parametrize(
    ("ids", "heading", "line"),
    [
        ("{0},{1}", "tx,gene_id", ""),
        ("{0}|{1}|-|-|A-201|A|900|coding|", "Name", ""),
        ("{0}", "tx", "{0},{1}\n"),
        ("{0}", "tx", '1\tx\ttranscript\t1\t9\t.\t+\t.\tgene_id "{1}"; transcript_id "{0}";\n'),
    ],
)
def test_a_merged_matrix_of_transcripts_is_summed_to_genes(ids, heading, line):
    table = [upload("genes.txt", "".join(line.format(*own) for own in TRANSCRIPTS))] if line else []
    data = read_files([merged([ids.format(*own) for own in TRANSCRIPTS], heading), *table])[0]
    assert list(data.genes.index) == [gene for _, gene in TRANSCRIPTS[::3]]
    np.testing.assert_array_equal(data.values.T, READS.reshape(100, 3, 4).sum(axis=1))


def test_naming_the_id_column_keeps_the_transcripts():
    file = merged(map(",".join, TRANSCRIPTS), "tx,gene_id")
    assert len(read_files([file], options=ReadOptions(id_column="tx"))[0].genes) == 300


@pytest.mark.parametrize("counter", ["<class 'str'>", "__no_feature"])
def test_a_counter_is_left_out_from_any_column_of_ids(counter):
    file = merged([f"A{n},MSTRG.{n}" for n in range(300)], "gene_name,gene_id", f"NA,{counter},9,9,9,9\n")
    assert len(read_files([file])[0].genes) == 300
