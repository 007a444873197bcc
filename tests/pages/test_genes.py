"""The Genes page."""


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
    assert "No measured gene" in " ".join(info.value for info in page.set("Gene to show", "zzz").at.info)
    page.at.session_state["view.gene_search"] = "cd3g"
    assert set(page.tab("Table").at.dataframe[0].value["Symbol"]) == {"CD3G"}


def test_pathways_need_symbols_or_gene_sets_of_the_datas_own_ids(app, matrix):
    page = app().upload("Your own files", study=matrix(("a",) * 6 + ("b",) * 6, genes=300)).go("genes")
    assert "no gene symbols" in page.tab("Pathways").warnings
    assert "not a GMT file" in page.upload("Gene sets", sets=b"g1\ng2\n").warnings
    page.upload("Gene sets", sets=("raised\tna\t" + "\t".join(f"g{n}" for n in range(15))).encode())
    assert page.tab("Pathways").at.dataframe[0].value["Gene set"].tolist() == ["raised"]
    assert page.tab("Gene lists").at.dataframe[0].value["Gene set"].tolist() == ["raised"]


def test_pathways_are_two_clicks_from_the_start(app):
    page = app().go("genes").tab("Pathways")
    assert page.charts[0]["layout"]["title"]["text"] == "The sets that move most"
    page.set("Gene set to show", "HALLMARK_E2F_TARGETS")
    assert page.charts[1]["layout"]["title"]["text"].startswith("E2F targets")
    assert "BIRC5" in set(page.set("Details", "Genes of this set").at.dataframe[0].value["Symbol"])
    assert len(page.set("Details", "Scores of this set").charts) == 3


def test_the_overlap_of_contrasts_follows_the_choice(app):
    page = app("genes", data="srbct").tab("Overlap")
    assert len(page.charts[0]["layout"]["yaxis2"]["ticktext"]) == 3
    page.set("Contrasts", ["EWS against the rest", "NB against RMS"])
    assert "NB against RMS: FDR" in page.at.dataframe[0].value


def test_a_link_to_a_class_that_does_not_exist_can_be_undone(app):
    page = app("genes", data="srbct", **{"genes.contrast": "Nonsense"})
    assert "The classes are" in page.warnings
    page.widget("Use the default comparison").click()
    assert page.run().metrics["Significant"] != "0"


def test_a_second_factor_a_trend_and_adjusted_values_can_be_chosen(app, matrix):
    rows = (f"s{n},{'ab'[n % 2]},{'WT' if n < 8 else 'KO'},p{n // 2},{20 + 1.5 * (n // 2)}" for n in range(16))
    sheet = "\n".join(["sample,class,genotype,patient,age", *rows]).encode()
    page = app().upload("Your own files", study=matrix(("a", "b") * 8, genes=300, labelled=False), sheet=sheet)
    assert page.go("genes").set("Adjusted", True).charts[1]["layout"]["yaxis"]["title"]["text"].endswith("adjusted")
    assert page.set("Second factor", "genotype").charts[0]["layout"]["title"]["text"] == "b against a: KO minus WT"
    assert page.metrics["Significant"] == "0"
    assert int(page.set("Measure", "KO").metrics["Significant"]) > 20
    assert page.set("Compare", "age").charts[0]["layout"]["title"]["text"] == "The trend with age"
