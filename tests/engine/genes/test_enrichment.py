import gzip
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine import InputError
from engine.core.identifiers import human_genes
from engine.genes.enrichment import bundled_sets, enrichment, measured_sets, read_gene_sets

GENES = human_genes().query("type == 'protein-coding'").head(2000)
SYMBOLS = pd.Series(GENES["symbol"].to_numpy(), [f"p{n}_at" for n in range(len(GENES))])


def gmt(end="\n", **sets):
    return "".join("\t".join([name, "na", *map(str, genes)]) + end for name, genes in sets.items())


def read(content):
    return read_gene_sets(io.BytesIO(content.encode() if isinstance(content, str) else content))


def test_p_is_fishers_against_the_measured_genes_each_counted_once():
    symbols = pd.concat([SYMBOLS, pd.Series({"twin": SYMBOLS.iloc[30], "control": ""})])
    sets = read(gmt(near=[*SYMBOLS[30:70], "UNMEASURED", SYMBOLS.iloc[30]], far=SYMBOLS[500:600], tiny=SYMBOLS[:2]))
    table = enrichment(pd.Index([*SYMBOLS.index[:50], "twin", "control"]), symbols, sets).set_index("term")
    assert list(table.index) == ["near", "far"]
    assert table.loc["near", ["chosen", "measured", "fold_enrichment"]].tolist() == [20, 40, 20]
    expected = stats.fisher_exact([[20, 30], [20, 1930]], "greater").pvalue
    np.testing.assert_allclose(table[["p", "fdr"]], [[expected, 2 * expected], [1, 1]])
    assert table.loc["near", "genes"].split() == sorted(SYMBOLS[30:50].str.upper())


def test_near_identical_sets_are_folded_into_the_strongest():
    sets = read(gmt(wide=SYMBOLS[:28], core=SYMBOLS[:25].tolist() + SYMBOLS[900:903].tolist(), other=SYMBOLS[30:45]))
    table = enrichment(SYMBOLS.index[:50], SYMBOLS, sets).set_index("term")
    assert table["folded_into"].to_dict() == {"wide": "", "core": "wide", "other": ""}


@pytest.mark.parametrize(
    "content",
    [
        gmt(own=SYMBOLS[:30].str.lower()),
        gmt(own=GENES.index[:30]),
        gmt(own=SYMBOLS.index[:30]),
        gmt(own=SYMBOLS[:30] + ",1.0"),
        gmt("\t\t\r\n", own=SYMBOLS[:30]).encode("utf-16"),
        gzip.compress(gmt(own=SYMBOLS[:30]).encode("utf-8-sig")),
    ],
    ids=["lower case", "Entrez ids", "own ids", "weights", "from a spreadsheet", "gzip"],
)
def test_files_as_users_have_them_give_the_same_test(content):
    expected = enrichment(SYMBOLS.index[:50], SYMBOLS, read(gmt(own=SYMBOLS[:30])))
    table = enrichment(SYMBOLS.index[:50], SYMBOLS, read(content))
    pd.testing.assert_frame_equal(table.drop(columns="genes"), expected.drop(columns="genes"))


@pytest.mark.parametrize("content", ["", "TP53\nMYC\n", "gene\ta\tb\ng1\t1.5\t2.25\ng2\t0.5\t3.5\n", b"\x89PNG\0\0\0"])
def test_other_files_are_refused(content):
    with pytest.raises(InputError):
        read(content)


def test_it_says_when_nothing_can_be_tested():
    with pytest.raises(InputError, match="no gene symbols"):
        enrichment(SYMBOLS.index[:50], pd.Series("", SYMBOLS.index))
    with pytest.raises(InputError, match="None of these gene sets"):
        enrichment(SYMBOLS.index[:50], SYMBOLS, read(gmt(own=["x", "y", "z"])))


def test_the_bundled_processes_find_a_process_and_nothing_in_random_genes():
    assert [len(bundled_sets(name).terms) for name in ("hallmark", "reactome", "go")] == [50, 1271, 5223]
    best = enrichment(SYMBOLS.index[SYMBOLS.str.match(r"CCN[ABDE]\d|CDK\d")], SYMBOLS).iloc[0]
    assert best["id"].startswith("GO:")
    assert "cell cycle" in best["term"] or "cyclin" in best["term"]
    assert enrichment(SYMBOLS.sample(100, random_state=0).index, SYMBOLS)["fdr"].min() > 0.05
    assert (enrichment(SYMBOLS.index[:0], SYMBOLS)["p"] == 1).all()


def test_a_mouse_reaches_human_sets_through_orthologues_and_its_own_sets_directly():
    mouse = pd.Series(["Trp53", "Mdm2", "Cdkn1a", "Bax", "Actb", "Gm9999"], list("abcdef"))
    human = measured_sets(bundled_sets("hallmark"), mouse, "mouse")
    assert list(human.names[human.genes_of("HALLMARK_P53_PATHWAY")]) == ["TP53", "MDM2", "CDKN1A", "BAX"]
    assert "orthologues" in human.note
    for listed in (["Trp53", "Mdm2", "Gm9999"], ["22059", "ENSMUSG00000020184", "Gm9999"]):
        own = measured_sets(read(gmt(own=listed)), mouse, "mouse")
        assert (list(own.genes_of("own")), own.note) == ([0, 1, 5], "")
