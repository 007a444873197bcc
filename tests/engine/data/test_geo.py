import gzip

import numpy as np
import pandas as pd
import pytest

from engine.data import download
from engine.data.geo import fetch_geo, geo_accession, geo_platforms
from engine.errors import InputError


def annotation(*rows):
    head = ["^Annotation", "#ID = ID from Platform data table", "!platform_table_begin"]
    return "\n".join([*head, "ID\tGene title\tGene symbol\tGene ID", *rows, "!platform_table_end", ""])


@pytest.mark.parametrize(
    "typed",
    [
        " gse 4290\n",
        "GEO: GSE4290.",
        "https://example.org/geo/query/acc.cgi?acc=GSE4290",
        "https://example.org/geo/series/GSE4nnn/GSE4290/matrix/GSE4290_series_matrix.txt.gz",
    ],
)
def test_accessions_as_people_type_them(typed):
    assert geo_accession(typed) == "GSE4290"


@pytest.mark.parametrize("typed", ["", "4290", "GSM97793", "GPL570", "GSE1, GSE2", "GSE" + "9" * 300])
def test_other_text_is_refused_without_a_request(mirror, typed):
    with pytest.raises(InputError, match="Enter"):
        fetch_geo(typed)
    assert mirror.requests == []


def test_a_series_comes_with_symbols_and_then_loads_offline(mirror):
    mirror.add_series("GSE4290", "GPL570")
    mirror.add_geo("GPL570.annot.gz", annotation('1_at\t"odd protein\tNA\t1', "0_at\tp53\tTP53\t7157", "2_at\t\t\t"))
    shares = []
    data = fetch_geo("gse4290", progress=shares.append)
    assert mirror.requests == [
        "/geo/series/GSE4nnn/GSE4290/matrix/",
        "/geo/series/GSE4nnn/GSE4290/matrix/GSE4290_series_matrix.txt.gz",
        "/geo/platforms/GPLnnn/GPL570/annot/GPL570.annot.gz",
    ]
    assert (data.name, data.values.shape) == ("GSE4290", (12, 120))
    assert "GSE4290" in data.source
    assert list(data.samples[data.label]) == ["normal"] * 6 + ["tumour"] * 6
    assert list(data.descriptions[:4]) == ["TP53: p53", '"odd protein', "", ""]
    assert shares == sorted(shares) and shares[-1] == 1
    mirror.stop()
    assert geo_platforms("GSE4290") == ()
    assert fetch_geo("GSE4290").digest == data.digest


@pytest.mark.parametrize("content", [None, "not a table", b"\x1f\x8b cut"])
def test_values_load_without_a_usable_annotation(mirror, content):
    mirror.add_series("GSE7")
    if content:
        mirror.add_geo("GPL96.annot.gz", content)
    data = fetch_geo("GSE7")
    assert data.notes[-1].startswith("No gene symbols")
    mirror.stop()
    assert fetch_geo("GSE7").digest == data.digest


def test_several_platforms_need_a_choice(mirror):
    mirror.add_series("GSE7-GPL570", "GPL570", genes=30)
    mirror.add_series("GSE7-GPL96", "GPL96", genes=40)
    assert geo_platforms("GSE7") == ("GPL96", "GPL570")
    for platform in (None, "GPL1"):
        with pytest.raises(InputError, match="GPL96, GPL570"):
            fetch_geo("GSE7", platform)
    data = fetch_geo("GSE7", " gpl570")
    assert (data.name, data.values.shape) == ("GSE7-GPL570", (12, 30))


def test_another_platform_than_the_only_one_is_refused(mirror):
    mirror.add_series("GSE7", "GPL96")
    assert fetch_geo("GSE7", "GPL96").name == "GSE7"
    with pytest.raises(InputError, match="only one platform, GPL96"):
        fetch_geo("GSE7", "GPL570")


@pytest.mark.parametrize("accession", ["GSE404", "GDS404"])
def test_a_missing_accession(mirror, accession):
    with pytest.raises(InputError, match=f"no public data under {accession}"):
        fetch_geo(accession)


@pytest.mark.parametrize("file", ["", "GSE7_series_matrix.txt.gz"])
def test_a_web_page_in_place_of_a_listing_or_a_matrix_is_called_that_and_not_remembered(mirror, file):
    mirror.add_series("GSE7")
    mirror.files[f"/geo/series/GSEnnn/GSE7/matrix/{file}"] = b"\n<html>Sign in to the network</html>"
    with pytest.raises(InputError, match="A web page came in place of"):
        fetch_geo("GSE7")
    mirror.add_series("GSE7")
    assert fetch_geo("GSE7").values.shape == (12, 120)


def test_a_listing_without_a_matrix_is_no_web_page(mirror):
    mirror.files["/geo/series/GSEnnn/GSE7/matrix/"] = b"<html><title>Index of /geo/series</title></html>"
    with pytest.raises(InputError, match="no series matrix"):
        fetch_geo("GSE7")


def test_a_sequencing_series_has_no_table(mirror):
    mirror.add_series("GSE7", genes=0)
    with pytest.raises(InputError, match="supplementary"):
        fetch_geo("GSE7")


@pytest.mark.parametrize(("fault", "message"), [("cut", "cut off"), ("unsized cut", "cut short"), ("stall", "stalled")])
def test_a_broken_download_is_not_kept(mirror, monkeypatch, fault, message):
    monkeypatch.setattr(download, "TIMEOUT", 1)
    mirror.faults[mirror.add_series("GSE7")] = fault
    with pytest.raises(InputError, match=message):
        fetch_geo("GSE7")
    assert [path.name for path in mirror.cache.iterdir()] == ["GSE7_files.html"]


def test_a_data_set_keeps_its_own_symbols_where_the_platform_has_none(mirror):
    soft = """^DATASET = GDS1962
!dataset_platform = GPL570
^SUBSET = GDS1962_1
!subset_description = tumour
!subset_sample_id = GSM1,GSM2
!subset_type = disease state
^SUBSET = GDS1962_2
!subset_description = normal
!subset_sample_id = GSM3
!subset_type = disease state
^DATASET = GDS1962
!dataset_table_begin
ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3
a_at\tOLD\t1\t2\t3
b_at\tMYC\t4\t5\t6
!dataset_table_end
"""
    assert mirror.add_geo("GDS1962.soft.gz", soft) == "/geo/datasets/GDS1nnn/GDS1962/soft/GDS1962.soft.gz"
    mirror.add_geo("GPL570.annot.gz", annotation("a_at\tp53\tTP53\t7157"))
    assert list(fetch_geo("gds1962").descriptions) == ["TP53: p53", "MYC"]


@pytest.mark.parametrize(("name", "platform"), [("GSE1_series_matrix.txt.gz", "GPL7"), ("GDS507.soft.gz", "GPL97")])
def test_real_files_name_their_platform(mirror, shared, name, platform):
    mirror.add_geo(name, (shared / "files/expression" / name).read_bytes())
    assert fetch_geo(name).notes[-1].endswith(f"no annotation file for platform {platform}.")


SUBMITTED = "^PLATFORM = GPL96\n!platform_table_begin\nID\tGene Symbol\n0_AT\tTP53\n1_AT\tMYC\n!platform_table_end\n"
CHALLENGE = "<!doctype html><title>Checking your browser</title>"


@pytest.mark.parametrize("annotated", [None, annotation("0_at\t\t\t"), annotation("other\tp53\tTP53\t7157")])
def test_the_submitters_table_stands_in_for_an_annotation(mirror, annotated):
    mirror.add_series("GSE7")
    mirror.faults[mirror.add_submitted_table("GPL96", SUBMITTED)] = [429, "drop"]
    if annotated:
        mirror.add_geo("GPL96.annot.gz", annotated)
    data = fetch_geo("GSE7")
    assert list(data.symbols[:3]) == ["TP53", "MYC", ""]
    assert data.notes[-1] == "The submitter's table of GPL96 gave symbols to 2 of the 120 genes."
    mirror.stop()
    assert fetch_geo("GSE7").digest == data.digest


@pytest.mark.parametrize(("answer", "cause"), [(CHALLENGE, "web page"), (SUBMITTED[:-25], "cut short")])
def test_a_challenge_page_or_part_of_a_table_is_not_remembered(mirror, answer, cause):
    mirror.add_series("GSE7")
    mirror.add_submitted_table("GPL96", answer)
    data = fetch_geo("GSE7")
    assert data.notes[-1].startswith("No gene symbols") and cause in data.notes[-1]
    assert set(data.symbols) == {""}
    mirror.add_submitted_table("GPL96", SUBMITTED)
    assert fetch_geo("GSE7").symbols["0_at"] == "TP53"


@pytest.fixture
def counts():
    """Without GSM2, in another order than the series, and with a sample of another platform."""
    samples = [f"GSM{number}" for number in (99, *range(12, 2, -1), 1)]
    return pd.DataFrame(np.random.default_rng(0).poisson(30, (150, 12)), [7157, *range(1, 150)], samples)


def test_a_sequencing_series_gets_ncbis_counts_under_its_own_labels(mirror, counts):
    mirror.add_series("GSE7", genes=0)
    path = mirror.add_counts("GSE7", counts)
    data = fetch_geo("GSE7")
    assert mirror.requests[-1] == path
    assert list(data.values.index) == [f"GSM{number}" for number in (1, *range(3, 13))]
    np.testing.assert_array_equal(data.values, counts[data.values.index].T)
    assert list(data.samples[data.label]) == ["normal"] * 5 + ["tumour"] * 6
    assert list(data.symbols[:2]) == ["TP53", "A1BG"]
    assert "no counts for 1 sample" in data.notes[-1] and "GSM2" in data.notes[-1]
    mirror.stop()
    assert fetch_geo("GSE7").digest == data.digest


def test_a_sequencing_series_on_two_instruments_loads_whole_with_them_as_batches(mirror, counts):
    mirror.add_series("GSE7-GPL11154", "GPL11154", genes=0)
    path = mirror.add_series("GSE7-GPL16791", "GPL16791", genes=0)
    mirror.files[path] = gzip.compress(gzip.decompress(mirror.files[path]).replace(b"GSM", b"GSM70"))
    mirror.add_counts("GSE7", counts.join(counts.rename(columns=lambda name: name.replace("GSM", "GSM70"))))
    assert geo_platforms("GSE7") == ()
    data = fetch_geo("GSE7")
    assert (data.name, data.label, data.roles) == ("GSE7", "disease", {"instrument": "batch"})
    assert data.samples["instrument"].value_counts().to_dict() == {"GPL11154": 11, "GPL16791": 11}
    assert len(fetch_geo("GSE7", "GPL16791").values) == 11


def test_counts_that_cannot_be_used_are_explained_and_not_remembered(mirror, counts):
    mirror.add_series("GSE7", genes=0)
    path = mirror.add_counts("GSE7", counts)
    whole = mirror.files[path]
    for answer, cause in [
        (CHALLENGE.encode(), "web page"),
        (whole[:-20], "cut short"),
        (b"GeneID\tGSM1\n1\tx", "damaged"),
    ]:
        mirror.files[path] = answer
        with pytest.raises(InputError, match=cause):
            fetch_geo("GSE7")
    mirror.files[path] = whole
    assert fetch_geo("GSE7").values.shape == (11, 150)


def test_counts_of_other_samples_are_refused(mirror, counts):
    mirror.add_series("GSE7", genes=0)
    mirror.add_counts("GSE7", counts[["GSM99"]])
    with pytest.raises(InputError, match="none of the samples"):
        fetch_geo("GSE7")


def test_a_real_mouse_series_is_told_that_there_are_no_counts(mirror, shared):
    name = "GSE99709_series_matrix.txt.gz"
    path = mirror.add_geo(name, (shared / "files/expression" / name).read_bytes())
    with pytest.raises(InputError, match=r"human RNA-seq only.*supplementary"):
        fetch_geo("GSE99709")
    assert mirror.requests[-1] == path


def test_a_real_series_on_several_platforms_is_credited_to_the_chosen_one(mirror, shared):
    name = "GSE14520-GPL571_series_matrix.txt.gz"
    mirror.add_geo(name, (shared / "files/expression" / name).read_bytes())
    mirror.add_series("GSE14520-GPL3921", "GPL3921")
    data = fetch_geo("GSE14520", "GPL571")
    assert "GPL571" in data.source and "GPL3921" not in data.source
    assert not any("GPL3921" in path for path in mirror.requests)
