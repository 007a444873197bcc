import subprocess
import sys

import pandas as pd
import pytest

from engine.core.identifiers import (
    GENE_TABLES,
    MODEL_ORGANISMS,
    current_symbols,
    gene_symbols,
    gene_titles,
    human_genes,
    human_orthologues,
    species_of,
)
from engine.data.datasets import BUNDLE, load_dataset


def symbols(ids, heading=None, **columns):
    return list(gene_symbols(pd.DataFrame(columns, index=pd.Index(ids, name=heading).astype("str"))))


@pytest.fixture(scope="module")
def panel():
    genes = human_genes().query("type == 'protein-coding' and ensembl.str.len() == 15").sample(80, random_state=0)
    return genes.reset_index()


@pytest.mark.parametrize(
    "pattern",
    [
        "{symbol}",
        "{entrez}",
        "X{entrez}",
        "{entrez}_at",
        "{ensembl}",
        "{ensembl}.12",
        "{symbol}|{entrez}",
        "?|{entrez}",
        "{ensembl}.3|{symbol}",
        "{symbol}_{ensembl}",
        "{symbol} ({entrez})",
    ],
)
def test_ids_that_name_human_genes(panel, pattern):
    assert symbols([pattern.format(**gene) for gene in panel.to_dict("records")]) == list(panel["symbol"])


@pytest.mark.parametrize(
    "ids",
    [
        range(1, 20),
        range(5000),
        range(7000, 7100),
        range(1, 40_000, 7),
        [f"F{number}" for number in range(2, 13)],
        ["AB000114", "D25272", "Contig9452_RC", "NM_000546"],
        ["YKR091W", "YKR012C"],
        ["ENSSSCG00000017950"],
        ["2-Sep", "1-Mar"],
        [],
    ],
)
def test_other_ids_get_no_symbol(ids):
    assert symbols(ids) == [""] * len(ids)


@pytest.mark.parametrize("name", ["srbct", "leukemia", "glioma", "brain"])
def test_clone_probe_and_row_numbers_are_not_entrez_ids(name):
    assert set(symbols(load_dataset(name).genes.index)) == {""}


def test_a_few_numbers_are_entrez_ids_only_under_that_heading():
    assert symbols([7157, 4609]) == ["", ""]
    assert symbols([7157, 4609], "Entrez_Gene_Id") == ["TP53", "MYC"]
    assert symbols(["a", "b", "c"], EntrezID=[7157.0, None, 4609.0]) == ["TP53", "", "MYC"]


def test_a_column_of_symbols_is_kept_as_written_and_its_gaps_are_filled():
    ids = ["ENSG00000169429", "ENSG00000141510", "ENSG00000000000"]
    assert symbols(ids, hgnc_symbol=["IL8", "---", None]) == ["IL8", "TP53", ""]


def test_dates_and_accessions_in_a_column_of_symbols_are_gaps():
    written = ["2-Sep", "AI123456", "1007_s_at", "AL627309.1", "UNK"]
    assert symbols(list("abcde"), symbol=written, entrez=["4735", *[""] * 4]) == ["SEPTIN2", "", "", *written[3:]]


def test_a_column_that_sorts_genes_into_groups_holds_no_symbols():
    assert set(symbols(range(100), panel=["SET", "MAX"] * 50)) == {""}


def test_symbols_are_found_under_any_heading_but_titles_are_not_symbols():
    assert symbols(list("123"), Description=["TP53", "MYC", "RP11-34P13.7"]) == ["TP53", "MYC", "RP11-34P13.7"]
    assert symbols(list("12"), gene_name=["tumor protein p53", "estrogen receptor 1"]) == ["", ""]
    assert symbols(list("12"), gene_name=["Trp53", "Gm1992"]) == ["Trp53", "Gm1992"]


def test_a_probe_of_several_genes_takes_the_first_that_codes_for_a_protein():
    assert symbols(list("123"), Symbol=["MIR4640///DDR1", "HBA1 /// HBA2", "Aa /// Bb"]) == ["DDR1", "HBA1", "Aa"]
    assigned = ["NM_000546 // TP53 // tumor protein p53 // 17p13.1 // 7157 /// X // WRAP53 // y", "---"]
    assert symbols(list("12"), gene_assignment=assigned) == ["TP53", ""]


def test_numbered_repeats_keep_their_symbol():
    assert symbols(["TP53", "TP53 (2)", "MYC", "MYC.1"]) == ["TP53", "TP53", "MYC", "MYC"]


@pytest.mark.parametrize(
    ("written", "current"),
    [
        (["MLL2", "SEPT9", "IL8"], ["MLL2", "SEPTIN9", "CXCL8"]),  # MLL2 has been both KMT2B and KMT2D
        (["IL8", "CXCL8"], ["IL8", "CXCL8"]),
        (["HLA.A", "C1ORF43"], ["HLA-A", "C1orf43"]),
        (["Trp53", "Myc", ""], ["Trp53", "Myc", ""]),
    ],
)
def test_earlier_symbols_are_updated_only_where_that_is_certain(written, current):
    assert list(current_symbols(pd.Series(written, dtype="str"))) == current


def test_human_genes_without_titles_get_theirs():
    genes = pd.DataFrame(index=["ENSG00000141510", "other"])
    assert list(gene_titles(genes, gene_symbols(genes))) == ["tumor protein p53", ""]


def test_the_human_table_is_not_read_until_it_is_needed():
    code = "import engine as e; e.load_dataset('glioma').digest; print(e.core.identifiers.human_genes.cache_info())"
    run = subprocess.run([sys.executable, "-c", code], cwd=BUNDLE.parents[2], capture_output=True, text=True)
    assert "currsize=0" in run.stdout


@pytest.mark.parametrize("species", MODEL_ORGANISMS)
@pytest.mark.parametrize("kind", ["ensembl", "entrez", "symbol"])
def test_a_model_organism_is_known_by_its_ids_and_reaches_its_human_orthologues(species, kind, organism_genes):
    genes = organism_genes.query("species == @species").drop_duplicates(kind).iloc[::12]
    symbols = gene_symbols(pd.DataFrame(index=genes[kind].to_numpy()))
    assert (symbols.to_numpy() == genes["symbol"]).mean() > 0.95
    assert species_of(symbols) == species
    assert (human_orthologues(symbols, species).to_numpy() == genes["human"]).mean() > 0.95


@pytest.fixture(scope="module")
def organism_genes():
    return (
        pd.read_table(GENE_TABLES / "orthologues.tsv.gz", dtype="str", keep_default_na=False).replace("", None).dropna()
    )


@pytest.mark.parametrize(
    ("ids", "species"),
    [
        (["TP53", "MYC", "XIST"], "human"),
        (["Trp53", "Myc", "Actb"], "mouse"),
        (["ENSMUSG00000059552.13"], "mouse"),
        (["ENSSSCG00000017950"], "another species"),
        (list(map(str, range(1, 45000))), ""),
        ([f"probe{n}" for n in range(50)], ""),
    ],
    ids=["human", "mouse", "versioned", "pig", "row numbers", "unknown"],
)
def test_the_species_of_a_few_ids(ids, species):
    assert species_of(gene_symbols(pd.DataFrame(index=ids))) == species
