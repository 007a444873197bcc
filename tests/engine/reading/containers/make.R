# Writes the R files of this folder. Each holds the same made-up study as make.py's files.
suppressMessages({library(Biobase); library(SummarizedExperiment); library(edgeR); library(Matrix)})
counts <- matrix(c(0L, 1:23) * 7L, 4, dimnames = list(c("7157", "4609", "2099", "672"), paste0("S", 1:6)))
samples <- data.frame(
  group = factor(c("tumour", "normal", "tumour", "normal", "tumour", NA), c("tumour", "normal")),
  site = c("Zürich", "Zürich", NA, "Oslo", "Oslo", "Oslo"),
  age = c(61.5, 47, NA, 52, 70, 38), dose = c(1L, 1L, 2L, 2L, NA, 2L),
  smoker = c(TRUE, FALSE, NA, TRUE, FALSE, FALSE), row.names = colnames(counts)
)
genes <- data.frame(symbol = c("TP53", "MYC", "ESR1", NA), row.names = rownames(counts))
eset <- ExpressionSet(counts + 0, AnnotatedDataFrame(samples), AnnotatedDataFrame(genes))
se <- SummarizedExperiment(list(logs = log2(counts + 1), counts = counts), rowData = genes, colData = samples)
saveRDS(eset, "eset.rds")
saveRDS(se, "se.rds", compress = "xz")
saveRDS(DGEList(counts, samples = samples[-1], group = samples$group, genes = genes), "dgelist.rds", version = 2)
saveRDS(DGEList(counts), "ungrouped.rds")
saveRDS(new("EList", list(E = counts + 0, targets = samples, genes = genes)), "elist.rds")

ranges <- GRanges("chr1", IRanges(1:4 * 100, width = 50, names = rownames(counts)), symbol = genes$symbol)
ranged <- SummarizedExperiment(list(Matrix(counts, sparse = TRUE)), rowRanges = ranges, colData = samples)
ranged$seen <- as.Date("2020-03-01") + 0:5
ranged$runs <- CharacterList(as.list(letters[1:6]))
saveRDS(ranged, "ranged.rds")

exons <- setNames(split(unname(ranges), 1:4), rownames(counts))
mcols(exons) <- genes
setClass("DESeqDataSet", contains = "RangedSummarizedExperiment", representation(design = "ANY", fit = "function"))
dds <- new("DESeqDataSet", SummarizedExperiment(list(counts = counts), rowRanges = exons, colData = samples),
           design = ~group, fit = compiler::cmpfun(function(mean) 0.1 + 1 / mean))
save(dds, samples, file = "subclass.rda", compress = "bzip2")

storageMode(eset) <- "list"
save(eset, se, file = "two.rda")
saveRDS(samples, "table.rds")
saveRDS(list(1:2e9), "long.rds")

saveRDS(list(GSE1_series_matrix.txt.gz = eset), "getgeo.rds")
probes <- data.frame(Row = 1:4, ProbeName = rownames(counts), symbol = genes$symbol)
unnamed <- `rownames<-`(counts + 0, NULL)
saveRDS(new("EListRaw", list(E = unnamed, targets = samples, genes = probes)), "elistraw.rds")
saveRDS(new("EList", list(E = unnamed, targets = `rownames<-`(samples, NULL), genes = probes)), "elist_ids.rds")
