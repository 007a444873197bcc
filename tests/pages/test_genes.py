"""The Genes and Signature pages."""


def test_the_controls_change_the_comparison_and_reach_the_address(app):
    page = app("genes", data="srbct")
    assert page.charts[0]["layout"]["title"]["text"] == "Any difference between the classes"
    assert page.set("Compare", ("EWS",)).charts[0]["layout"]["title"]["text"] == "EWS against the rest"
    before = page.set("Against", ("EWS", "BL")).metrics
    assert page.at.query_params["genes.contrast"] == ["EWS", "BL"]
    counts = [before, page.set("False discovery rate", 0.001).metrics, page.set("Least fold change", 2.0).metrics]
    assert int(counts[0]["Significant"]) > int(counts[1]["Significant"]) > int(counts[2]["Significant"]) > 0


def test_the_other_class_first_turns_the_changes_round(app):
    page = app("genes", data="leukemia")
    before, after = page.metrics, page.set("Compare", ("ALL",)).metrics
    assert before["Higher"] == after["Lower"] != before["Lower"]


def test_any_gene_can_be_shown_and_searched_for(app):
    page = app("genes", data="childhood-all")
    assert page.set("Gene to show", "cd3g").charts[1]["layout"]["title"]["text"].startswith("CD3G")
    assert "No gene's id" in " ".join(caption.value for caption in page.set("Gene to show", "zzz").at.caption)
    page.at.session_state["view.gene_search"] = "cd3g"
    assert set(page.tab("Table").at.dataframe[0].value["Symbol"]) == {"CD3G"}


def test_enrichment_needs_symbols_or_gene_sets_of_the_datas_own_ids(app, matrix):
    page = app().upload("Your own files", study=matrix(("a",) * 6 + ("b",) * 6, genes=300)).go("genes")
    assert "no gene symbols" in page.tab("Enrichment").warnings
    assert "not a GMT file" in page.upload("Gene sets", sets=b"g1\ng2\n").warnings
    page.upload("Gene sets", sets=("raised\tna\t" + "\t".join(f"g{n}" for n in range(15))).encode())
    assert page.tab("Enrichment").at.dataframe[0].value["Gene set"].tolist() == ["raised"]


def test_the_slider_sets_the_size_of_the_signature(app):
    page = app("signature", data="tumours-14")
    before = page.metrics["Balanced accuracy"]
    assert len(page.at.table[0].value) == 10
    assert page.set("Genes in the signature", 3).metrics["Balanced accuracy"] != before
    assert len(page.at.table[0].value) == 3
    assert page.tab("Formula").at.code[0].value.count("log2") == 3
