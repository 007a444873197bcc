"""Relatives of the cases: other inputs of each kind that was once misread."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from engine.data.read import AmbiguousFileError, NotAMatrixError, ReadOptions, read_files, read_study
from engine.errors import InputError
from engine.reading.scans import file_role, read_scan

RNG = np.random.default_rng(0)
SAMPLES = ["wt_1", "wt_2", "wt_10", "ko_1", "ko_2", "ko_10"]
CLASSES = ["wild"] * 3 + ["mutant"] * 3
GENES = pd.Index(
    [f"{stem}{number}" for stem in ("KRX", "ZNQ", "TLB", "MAPX", "QRS") for number in range(6)], name="gene"
)
COUNTS = pd.DataFrame(RNG.poisson(np.exp(RNG.normal(5, 1.5, (30, 1)) + RNG.normal(0, 0.2, (30, 6)))), GENES, SAMPLES)
LOGS = np.log2(COUNTS + 1.5).round(2)


def upload(content, name="matrix.txt"):
    content = content.to_csv(sep="\t") if isinstance(content, pd.DataFrame) else content
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    file.name = name
    return file


def read(*contents, **options):
    return read_files([upload(content) for content in contents], options=ReadOptions(**options))


def assert_holds(data, frame):
    assert (list(data.values.index), list(data.values.columns)) == (list(frame.columns), list(frame.index))
    np.testing.assert_array_equal(data.values, frame.T)


def labels(data):
    return [label or None for label in data.samples[data.label].fillna("")]


def sheet(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def beside(main, others):
    """Several quantities for each sample, with the `main` one in second place."""
    parts = {quantity: (LOGS * 0.031).round(3) for quantity in others}
    parts = {**dict(list(parts.items())[:1]), main: LOGS, **parts}
    return pd.concat(parts, axis=1).swaplevel(axis=1)[SAMPLES]


QUANTITIES = [
    ("AVG_Signal", ["MIN_Signal", "BEAD_STDERR", "Avg_NBEADS", "Detection Pval"]),
    ("Signal", ["Detection p-value", "Stat Pairs Used"]),
    ("TPM", ["effective_length", "TPM_ci_lower_bound", "TPM_ci_upper_bound"]),
    ("mean", ["sd", "n"]),
    ("FPKM", ["lo", "hi"]),
    ("count", ["pvalue", "percentile"]),
    ("gProcessedSignal", ["gProcessedSigError", "gIsWellAboveBG"]),
]


@pytest.mark.parametrize("joined", ["{0}.{1}", "{1}-{0}", "{0} ({1})", "{1}:{0}", "two rows", "merged", "by quantity"])
@pytest.mark.parametrize(("main", "others"), QUANTITIES, ids=[main for main, _ in QUANTITIES])
def test_several_quantities_make_one_sample(main, others, joined):
    frame = beside(main, others)
    if joined in ("two rows", "merged"):
        tops = [name if joined == "two rows" or kind == others[0] else "" for name, kind in frame.columns]
        top = "\t".join(["Hybridization REF", *tops]) + "\n"
        frame = top + frame.droplevel(0, axis=1).rename_axis("Reporter REF").to_csv(sep="\t")
    elif joined == "by quantity":
        frame = frame.swaplevel(axis=1)[[main, *others]].swaplevel(axis=1)
        frame.columns = [f"{name}_{kind}" for name, kind in frame.columns]
    else:
        frame.columns = [joined.format(*pair) for pair in frame.columns]
    data, reading = read(frame)
    assert_holds(data, LOGS)
    assert (reading.quantity, data.label) == (main, None)
    assert "Left out" in reading.summary(data)


def test_another_quantity_can_be_chosen():
    frame = COUNTS.add_suffix("_count").join(LOGS.add_suffix("_TPM"))
    assert_holds(read(frame)[0], COUNTS)
    assert_holds(read(frame, quantity="TPM")[0], LOGS)
    assert len(read(frame, quantity="")[0].values) == 12


@pytest.mark.parametrize(
    "names",
    [
        "cALL_1 AML_1 cALL_2 AML_2 cALL_3 AML_3",
        "Flag-1 Flag-2 Flag-3 IgG-1 IgG-2 IgG-3",
        "P1_low P1_high P2_low P2_high P3_low P3_high",
        "P1_tumour P1_normal P2_tumour P2_normal P3_tumour P3_normal",
        "ctrl ctrl_5_min ctrl_10_min egf egf_5_min egf_10_min",
        "detection_A detection_B detection_C mock_A mock_B mock_C",
        "SE_1 SE_2 SE_3 PE_1 PE_2 PE_3",
        "Control Treated Mean1 Start2 End3 ID_4",
        "Case Tumor Normal Disease Cancer Control",
        "SD1 SD2 SD3 CV1 CV2 CV3",
        "P1_norm P1_tum P2_norm P2_tum P3_norm P3_tum",
        "D1_beta D1_alpha D2_beta D2_alpha D3_beta D3_alpha",
        "Start Early Mid Late End Mock",
        "AB NO GI ID MN RW",
        "FC_1 FC_2 HC_1 HC_2 CB_1 CB_2",
        "raw_1 raw_2 raw_3 cooked_1 cooked_2 cooked_3",
    ],
)
@pytest.mark.parametrize("values", [LOGS, COUNTS], ids=["logs", "counts"])
def test_no_sample_is_dropped_for_its_name(names, values):
    frame = values.set_axis(names.split(), axis=1)
    assert_holds(read(frame)[0], frame)


@pytest.mark.parametrize("place", [0, 6])
@pytest.mark.parametrize("values", [LOGS, COUNTS], ids=["logs", "counts"])
@pytest.mark.parametrize(
    "heading",
    ["Entrez Gene", "HGNC ID", "homologene_id", "Array_Address_Id", "Gene start (bp)", "tx length", "OMIM", "dbkey"],
)
def test_a_column_of_ids_or_lengths_is_not_a_sample(heading, values, place):
    frame = values.copy()
    frame.insert(place, heading, np.random.default_rng(1).permutation(9000)[:30] + 200)
    data, _ = read(frame)
    assert_holds(data, values)
    assert heading in data.genes


@pytest.mark.parametrize("place", [0, 15, 30])
@pytest.mark.parametrize(
    "names",
    [["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"], ["no_feature", "ambiguous"], ["X__no_feature"]],
)
def test_counters_of_reads_are_not_genes(names, place):
    counters = pd.DataFrame(90_000, pd.Index(names, name="gene"), SAMPLES)
    data, reading = read(pd.concat([COUNTS[:place], counters, COUNTS[place:]]))
    assert_holds(data, COUNTS)
    assert names[0] in reading.summary(data)["Left out"]


@pytest.mark.parametrize("name", ["Total", "Total reads", "Library size", "colSums"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_row_of_totals_is_not_a_gene(name, step):
    assert_holds(read(pd.concat([COUNTS, COUNTS.sum().to_frame(name).T.rename_axis("gene")][::step]))[0], COUNTS)


@pytest.mark.parametrize(("separator", "mark"), [("\t", "."), (";", "."), (",", "."), (";", ","), ("\t", ",")])
@pytest.mark.parametrize("limits", [(20, 999), (100, 900), (0, 500)])
def test_three_decimals_beside_a_whole_floor_and_ceiling(separator, mark, limits):
    frame = (COUNTS * 1.0371 - 40.0123).clip(*limits).round(3)
    text = frame.to_csv(
        sep=separator, float_format=lambda x: f"{x:.0f}" if x in limits else f"{x:.3f}".replace(".", mark)
    )
    assert_holds(read(text)[0], frame)


def test_points_that_may_group_thousands_are_a_question():
    text = (COUNTS * 5).map("{:,}".format).to_csv(sep="\t").replace(",", ".")
    with pytest.raises(AmbiguousFileError, match=r"ReadOptions\(decimal=','\)") as asked:
        read(text)
    assert_holds(read(text, **{asked.value.option: ","})[0], COUNTS * 5)
    assert_holds(read(text.replace("\t", ";"))[0], COUNTS * 5)
    assert_holds(read(text.replace(".", ","))[0], COUNTS * 5)


@pytest.mark.parametrize(
    ("in_matrix", "in_sheet"),
    [
        ("/data/run 2/{}.sorted.markdup.bam", "{}"),
        ("star/{}Aligned.sortedByCoord.out.bam", "{}"),
        ("out/{}/quant.sf", "{}"),
        ("X.data.aligned.{}.bam", "{}"),
        ("{}_S7_L001_R1_001", "{}"),
        ("{}_(HG-U133_Plus_2).CEL", "{}"),
        ("{}.rma.chp Signal", "{}"),
        ("AVG_Signal-{}", "{}"),
        ("FPKM.{}", "{}.CEL"),
        ("{}", "C:\\scans\\{}.CEL"),
        ("{}", "{}_R1.fastq.gz"),
    ],
)
def test_a_sheet_joins_without_what_software_adds_to_names(in_matrix, in_sheet):
    rows = sheet(genotype=[name[:2] for name in SAMPLES][::-1], sample=list(map(in_sheet.format, SAMPLES))[::-1])
    data, reading = read(LOGS.rename(columns=in_matrix.format), rows)
    assert (labels(data), reading.join_column) == ([name[:2] for name in SAMPLES], "sample")


@pytest.mark.parametrize("in_matrix", ["TCGA-ZZ-900{}-01A-11R-Z000-07", "TCGA.ZZ.900{}.01", "TCGA-ZZ-900{}"])
@pytest.mark.parametrize("in_sheet", ["TCGA-ZZ-900{}", "tcga-zz-900{}-01"])
def test_barcodes_join_at_any_length(in_matrix, in_sheet):
    rows = sheet(bcr_patient_barcode=[*map(in_sheet.format, range(7))], subtype=[*CLASSES, "other"])
    assert labels(read(LOGS.set_axis(map(in_matrix.format, range(6)), axis=1), rows)[0]) == CLASSES


@pytest.mark.parametrize("written", ["S00{}", "ALL_197{}_B-cell", "{}_T"])
def test_a_stray_letter_does_not_join_another_studys_sheet(written):
    rows = sheet(id=list("ABCDEFGHSTUV"), group=CLASSES * 2)
    with pytest.raises(InputError, match="No sample of the matrix is named"):
        read(LOGS.set_axis(map(written.format, range(6)), axis=1), rows)


def test_a_sample_missing_from_the_sheet_does_not_take_a_neighbours_row():
    frame = LOGS.rename(columns={"wt_2": "wt_1_2"})
    assert labels(read(frame, sheet(sample=SAMPLES, group=CLASSES))[0]) == ["wild", None, *CLASSES[2:]]


@pytest.mark.parametrize("counter", ["No", "#", "", "Order", "S.No.", "index"])
@pytest.mark.parametrize("key", ["ID", "Sample", "chip"])
def test_a_running_number_never_joins_silently(counter, key):
    order = [5, 2, 6, 1, 3, 4]
    rows = sheet(**{counter: range(1, 7), key: order, "diagnosis": [CLASSES[i - 1] for i in order]})
    files = LOGS.set_axis(range(1, 7), axis=1), rows
    if key == "chip":
        with pytest.raises(AmbiguousFileError, match="join_column='chip'"):
            read(*files)
    assert labels(read(*files, join_column="chip" if key == "chip" else None)[0]) == CLASSES


@pytest.mark.parametrize("written", ["S{}", "00{}", "{}.CEL"])
def test_ids_written_differently_still_come_before_a_running_number(written):
    order = [5, 2, 6, 1, 3, 4]
    rows = sheet(No=range(1, 7), ID=list(map(written.format, order)), diagnosis=[CLASSES[i - 1] for i in order])
    assert labels(read(LOGS.set_axis(range(1, 7), axis=1), rows)[0]) == CLASSES


def test_a_gene_may_be_called_like_a_heading():
    frame = COUNTS.rename(index={GENES[0]: "IDS", GENES[-1]: "GC"})
    assert_holds(read(frame.T)[0], frame)


@pytest.mark.parametrize(
    "word", ["[Not Applicable]", "[Unknown]", "not available", "Unknown", "N/A", "'--", "NULL", "-"]
)
def test_words_for_a_missing_label_are_not_classes(word):
    cells = ["a", "a", word, "b", "b", word]
    assert labels(read(LOGS, sheet(sample=SAMPLES, group=cells))[0]) == ["a", "a", None, "b", "b", None]


@pytest.mark.parametrize(
    "classes",
    ["wt het null", "R175H R273H null", "WT Null Null", "None LPS IFN", "ND HFD HFD", "+ - -", "none drug drug"],
)
def test_a_class_may_be_called_like_a_missing_value(classes):
    cells = classes.split() * 2
    assert labels(read(LOGS, sheet(sample=SAMPLES, treatment=cells))[0]) == cells


@pytest.mark.parametrize(
    "heading", ["FactorValue [DiseaseState]", "Characteristics[disease]", "disease_status", "Condition", "infection"]
)
def test_the_default_class_is_what_the_study_is_about(heading):
    incidental = {"Characteristics[individual]": [1, 2, 3] * 2, "Sex": list("MF") * 3, "scan_date": ["May", "June"] * 3}
    incidental |= {"Label": ["Cy3", "Cy5"] * 3, "lane": list("AB") * 3, "OS_STATUS": ["LIVING", "DECEASED"] * 3}
    incidental |= {"AvgSpotLen": [100, 150] * 3, "type": ["single-read", "paired-end"] * 3}
    assert read(LOGS, sheet(**{"Assay Name": SAMPLES, **incidental, heading: CLASSES}))[0].label == heading


def test_a_two_colour_sdrf_gives_the_sample_and_not_the_reference():
    rows = sheet(**{
        "Source Name": [*range(6), *["reference"] * 6],
        "Label": ["Cy5"] * 6 + ["Cy3"] * 6,
        "Hybridization Name": SAMPLES * 2,
        "Factor Value[genotype]": CLASSES + ["pool"] * 6,
    })  # fmt: skip
    assert labels(read(LOGS, rows)[0]) == CLASSES


@pytest.mark.parametrize(
    "cell",
    [
        "age=3{0}; status={1}",
        "Age: 3{0} | Status: {1}",
        "{1}; 3{0} years",
        "{1}, 3{0}",
        "status: {1}, age: 3{0}",
        "liver, Status: {1}",
    ],
)
def test_old_geo_characteristics_are_taken_apart(cell):
    cells = "\t".join(f'"{cell.format(*pair)}"' for pair in enumerate(CLASSES))
    table = LOGS.rename_axis("ID_REF").to_csv(sep="\t")
    assert labels(read(f'!Series_title\t"A"\n!Sample_characteristics_ch1\t{cells}\n{table}')[0]) == CLASSES


@pytest.mark.parametrize("place", [0, 3, 7])
@pytest.mark.parametrize("heading", ["WBC", "score", "viral load"])
def test_a_measurement_does_not_name_the_samples(heading, place):
    frame = pd.concat([LOGS[:6].T] * 2, ignore_index=True).assign(group=CLASSES * 2)
    frame.insert(place, heading, [737, 322, 673, 12, 90, 455, 81, 902, 333, 41, 578, 260])
    data, _ = read(frame.to_csv(index=False), annotations=(heading,))
    assert data.values.index[0] == "Sample 1" and data.samples[heading].iloc[0] == 737


@pytest.mark.parametrize(("cell", "kind"), [("relapse", "samples"), (7.25, "values")])
def test_a_column_with_one_late_cell_is_judged_by_it(cell, kind):
    frame = pd.concat([LOGS.T] * 200, ignore_index=True).rename("P{}".format).assign(LATE=None)
    frame.iloc[777, -1] = cell
    assert getattr(read(frame)[0], kind)["LATE"].iloc[777] == cell


def centred(rows, columns, corner=None):
    values = np.random.default_rng(0).normal(size=(len(rows), 1)) / 3 + RNG.normal(size=(len(rows), len(columns)))
    return pd.DataFrame(values.round(2), pd.Index(rows, name=corner), columns)


@pytest.mark.parametrize("corner", ["Hugo_Symbol", "gene"])
@pytest.mark.parametrize("genes", [["ESR1", "PGR", "ERBB2", "MKI67", "AURKA", "BIRC5"], list(GENES)])
def test_a_panel_of_z_scores_lies_either_way(genes, corner):
    frame = centred(genes, [f"MB-{i:04}" for i in range(2400)], corner)
    assert_holds(read(frame)[0], frame)
    assert_holds(read(frame.T.rename_axis("PATIENT_ID"))[0], frame)


def test_an_orientation_that_nothing_shows_is_a_question_that_labels_answer():
    frame = centred([f"x{i}" for i in range(30)], [f"y{i}" for i in range(300)])
    with pytest.raises(AmbiguousFileError, match="orientation='samples in rows'") as asked:
        read(frame)
    assert "30 samples" in asked.value.choices["samples in rows"]
    assert_holds(read(frame, sheet(id=frame.index, group=CLASSES * 5))[0], frame.T)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def zipped_on_a_mac(data):
    return zipped(**{"a/": "", "a/m.gz": gzip.compress(data), "__MACOSX/a/._m": "\0", "a/README.txt": "Hello"})


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, zipped_on_a_mac])
def test_a_packed_matrix_is_unpacked(pack):
    assert_holds(read(pack(LOGS.to_csv().encode()))[0], LOGS)


def test_an_archive_may_hold_the_labels_too():
    assert labels(read(zipped(a=sheet(sample=SAMPLES, group=CLASSES), b=LOGS.to_csv()))[0]) == CLASSES


def test_a_workbook_is_read_from_its_first_visible_matrix():
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        COUNTS.to_excel(writer, sheet_name="old")
        pd.DataFrame({"sample": SAMPLES, "group": CLASSES, "age": range(6)}).to_excel(writer, sheet_name="samples")
        LOGS.to_excel(writer, sheet_name="values", startrow=2, startcol=1)
        writer.book["old"].sheet_state = "veryHidden"
    data, reading = read(content.getvalue())
    assert_holds(data, LOGS)
    assert "“old”" in reading.summary(data)["Left out"]
    assert_holds(read(content.getvalue(), sheet="old")[0], COUNTS)


CLINICAL = {"sample": SAMPLES, "type": CLASSES, "TMB": LOGS.iloc[0], "ldh": COUNTS.iloc[0], "albumin": LOGS.iloc[1]}
OTHER_KINDS = [
    ("sample sheet", sheet(sample=SAMPLES, group=CLASSES)),
    ("sample sheet", sheet(id=range(6), gender=list("MF") * 3, type=CLASSES, score=LOGS.iloc[0])),
    ("sample sheet", sheet(**CLINICAL)),
    ("sample sheet", "6 2 1\n# a b\n0 0 0 1 1 1\n"),
    ("results table", LOGS.set_axis(["logFC", "AveExpr", "t", "P.Value", "adj.P.Val", "B"], axis=1)),
    ("results table", LOGS.set_axis(["baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj"], axis=1)),
    ("results table", LOGS.set_axis(["mean wt", "mean ko", "Fold change", "F", "PValue", "FDR"], axis=1)),
    ("one sample", LOGS[["wt_1"]]),
    ("one sample", LOGS[["wt_1"]].T),
    ("one sample", COUNTS["wt_1"].to_csv(sep="\t", header=False)),
    ("one sample", LOGS.iloc[:, :4].set_axis(["Length", "EffectiveLength", "TPM", "NumReads"], axis=1)),
    ("one sample", LOGS[["wt_1"]].set_axis(["VALUE"], axis=1).assign(ABS_CALL="P", **{"DETECTION P-VALUE": 0.01})),
]


@pytest.mark.parametrize(("kind", "content"), OTHER_KINDS, ids=[kind for kind, _ in OTHER_KINDS])
def test_another_kind_of_table_is_named(kind, content):
    with pytest.raises(NotAMatrixError) as refusal:
        read_study([upload(content)])
    assert refusal.value.kind == kind
    if kind == "one sample":
        assert list(read(content)[0].values.columns) == list(GENES)


def test_a_small_panel_with_its_annotations_is_not_a_sample_sheet():
    frame = LOGS[:3].set_axis(["Actb", "Gapdh", "Myc"]).T.rename_axis("sample").assign(group=CLASSES, sex="F", age=50)
    assert list(read(frame)[0].values.columns) == ["Actb", "Gapdh", "Myc"]


def test_statistics_beside_the_samples_are_annotations():
    assert_holds(read(LOGS.assign(logFC=1.5, AveExpr=7.1, t=2.2, **{"P.Value": 0.1}, B=-3.3))[0], LOGS)


@pytest.mark.parametrize(
    "headings", [["mean_wt", "mean_ko"], ["Average wt", "t-test"], ["F", "adj.P.Val"], ["Avg Count", "%CV"], ["FC"]]
)
def test_figures_worked_out_from_the_samples_are_not_samples(headings):
    assert_holds(read(LOGS.assign(**dict.fromkeys(headings, LOGS.mean(axis=1))))[0], LOGS)


@pytest.mark.parametrize("corner", ["Tag", "miRNA"])
def test_numbers_may_name_the_samples_of_counts(corner):
    frame = COUNTS.set_axis(["1043", "877", "2210", "15", "96", "412"], axis=1).rename_axis(corner)
    assert_holds(read(frame)[0], frame)


def test_a_class_called_ambiguous_is_not_a_counter():
    frame = LOGS.T.set_axis(pd.RangeIndex(6, name="id"))
    frame.insert(0, "diagnosis", ["a", "ambiguous"] * 3)
    assert labels(read(frame)[0]) == ["a", "ambiguous"] * 3


def test_the_header_and_the_classes_may_start_with_a_hash():
    top = "\t".join(["#NAME", *SAMPLES]) + "\n" + "\t".join(["#CLASS", *CLASSES]) + "\n"
    data, _ = read(top + LOGS.to_csv(sep="\t", header=False))
    assert_holds(data, LOGS)
    assert labels(data) == CLASSES


def test_tables_pasted_side_by_side_must_list_the_same_genes():
    def pasted(step):
        halves = LOGS.iloc[:, :3].reset_index(), LOGS.iloc[::step, 3:].reset_index()
        return pd.concat(halves, axis=1).to_csv(index=False)

    assert_holds(read(pasted(1))[0], LOGS)
    with pytest.raises(InputError, match="two columns “gene” that differ"):
        read(pasted(-1))


def test_a_later_sheet_of_batches_does_not_replace_the_classes():
    data, _ = read(LOGS, sheet(sample=SAMPLES, group=CLASSES), sheet(sample=SAMPLES, batch=list("AB") * 3))
    assert labels(data) == CLASSES and "batch" in data.samples


def test_a_sheet_that_labels_only_a_few_samples_leaves_the_others_unlabelled():
    data, _ = read(LOGS, sheet(sample=SAMPLES, group=["wild", "", "", "mutant", "", ""]))
    assert list(data.samples["group"].fillna("")) == ["wild", "", "", "mutant", "", ""]


def test_row_numbers_that_rise_with_the_values_are_not_a_sample():
    frame = LOGS.sort_values("wt_1")
    assert_holds(read(frame.assign(No=range(30)))[0], frame)


def test_a_sheet_may_have_decimal_commas():
    rows = pd.DataFrame({"sample": SAMPLES, "group": CLASSES, "weight": [57.7, 60, 61.25, 70.1, 80.5, 66.6]})
    assert list(read(LOGS, rows.to_csv(sep=";", decimal=",", index=False))[0].samples["weight"]) == list(rows["weight"])


def test_orange_prefixes_and_several_flags():
    frame = LOGS.T.assign(kind=CLASSES, age=50.5, skip=1.5).reset_index()
    prefixed = frame.set_axis(["mS#name", *(f"C#{gene}" for gene in GENES), "cD#kind", "mC#age", "i#skip"], axis=1)
    flags = ["meta", *["chr=1"] * 30, "source=lab class", "unit=y meta", "old=yes ignore"]
    lines = frame.to_csv(sep="\t", index=False).split("\n")
    lines[1:1] = "\t".join(["string", *"c" * 30, "d", "c", "c"]), "\t".join(flags)
    for content in (prefixed.to_csv(sep="\t", index=False), "\n".join(lines)):
        data, _ = read(content)
        assert_holds(data, LOGS)
        assert (labels(data), list(data.samples)) == (CLASSES, ["kind", "age"])


def test_arff_weights_and_escapes():
    data, reading = read(
        '@relation r\n@attribute \'it\\\'s\' real\n@attribute "a \\"b\\"" real\n'
        "@attribute class {'Crohn\\'s, 5\\%', \"no\"}\n@data\n"
        "1,2,'Crohn\\'s, 5\\%',{0.5}\n3,4,\"no\", {2} % it's fine\n{0 5, 2 'no'}, {3}\n{1 6}\n"
    )
    assert data.values.to_dict("list") == {"it's": [1, 3, 5, 0], 'a "b"': [2, 4, 0, 6]}
    assert labels(data) == ["Crohn's, 5%", "no", "no", "Crohn's, 5%"]
    assert "weights" in reading.left_out[0]


def test_a_series_is_credited_to_the_platform_of_its_samples_and_may_have_one_class():
    top = '!Series_geo_accession\t"GSE9"\n' + "".join(f'!Series_platform_id\t"GPL{i}"\n' for i in (1, 2, 3))
    top += (
        "!Sample_platform_id" + '\t"GPL2"' * 6 + "\n!Sample_characteristics_ch1" + '\t"disease state: AML"' * 6 + "\n"
    )
    data, _ = read(top + LOGS.rename_axis("ID_REF").to_csv(sep="\t"))
    assert (data.source, data.label) == ("NCBI GEO GSE9 (GPL2)", None)


SPOTS = "".join(f"{i}\tg{i}\t{100 + i}\t10\t{200 + i}\t20\t{[0, 1, -50][i]}\n" for i in range(3))


@pytest.mark.parametrize(
    "headings",
    [
        "F532 Median\tB532 Mean\tF635 Median\tB635 Mean",
        "F532 Mean\tB532\tF635 Mean\tB635",
        "Gmean\tbgGmed\tRmean\tbgRmed",
        "gMedianSignal\tgBGMeanSignal\trMedianSignal\trBGMeanSignal",
        "CH1I_MEAN\tCH1B_MEAN\tCH2I_MEAN\tCH2B_MEAN",
    ],
)
@pytest.mark.parametrize(
    "end", ["", "END DATA\n", "End Raw Data\nEnd of File\n", "End Data\n\nBegin Filter\nA\tB\n1\t2\n"]
)
def test_a_scan_subtracts_the_background_that_it_has_and_ends_with_its_table(headings, end):
    scan = read_scan(upload(f"Spot\tName\t{headings}\tFLAG\n{SPOTS}{end}"))
    assert (list(scan.green), list(scan.red)) == ([90, 91, 92], [180, 181, 182])
    assert list(scan.bad) == [False, *["CH1" in headings] * 2]


def test_a_scan_whose_points_may_group_thousands_is_refused():
    spots = "".join(f"g{i}\t{i + 1}.25{i}\t{100 + i}\t{300 + i}\t20\n" for i in range(8))
    with pytest.raises(InputError, match=r"1\.250 could also be over a thousand"):
        read_scan(upload(f"Name\tF532 Mean\tB532 Median\tF635 Mean\tB635 Median\n{spots}"))


@pytest.mark.parametrize(
    "text", ["Array,Class\na.gpr,x\nb.gpr,y\n", "Array,Class\n1,1\n2,2\n", "Scan,Group,Age\na.gpr,x,50\n"]
)
def test_a_table_about_arrays_is_a_targets_file(text):
    assert file_role(upload(text)) == "targets"


@pytest.mark.parametrize("rows", [2, 30, 300])
def test_an_unrelated_sheet_is_no_scan_or_targets_file(rows):
    lines = "".join(f"p{row},x,{50 + row % 31},{150 + row % 7},{row % 11}\n" for row in range(rows))
    with pytest.raises(InputError, match="no scan, list of spots or targets file"):
        file_role(upload("Sample,Group,Age,Height,Score\n" + lines))


def test_real_companion_files_take_their_roles(shared):
    roles = [file_role(path) for path in sorted((shared / "files/two-channel").glob("calib_*"))]
    assert roles == ["scan", "scan", "layout", "spot types", "targets"]
    with pytest.raises(InputError, match="is a sample sheet"):
        read_files([shared / "files/expression/biobase_pData.txt"])
