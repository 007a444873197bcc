# Writes made-up output of salmon, kallisto and RSEM for three samples, and what tximport makes of it.
library(tximport)
set.seed(1)
tx2gene <- data.frame(TXNAME = sprintf("ENST%011d", 1:14), GENEID = sprintf("ENSG%011d", rep(6:1, c(1, 3, 2, 4, 2, 2))))
write.csv(tx2gene[-14, ], "tx2gene.csv", row.names = FALSE, quote = FALSE)
samples <- c("wt_1", "wt_2", "ko_1")
paths <- list(
  salmon = file.path("salmon", samples, "quant.sf"),
  kallisto = file.path("kallisto", samples, "abundance.tsv"),
  rsem = file.path("rsem", paste0(samples, ".isoforms.results"))
)
length <- sample(400:4000, 14)
for (i in 1:3) {
  reads <- round(rexp(14, 1 / 300) * i * !(1:14 %in% c(11, 12, if (i == 2) 5:6)), 2)
  effective <- length - 150 - 20 * i
  tpm <- round(1e6 * prop.table(reads / effective), 3)
  ids <- paste0(tx2gene$TXNAME, ".2")
  tables <- list(
    data.frame(Name = ids, Length = length, EffectiveLength = effective, TPM = tpm, NumReads = reads),
    data.frame(target_id = ids, length, eff_length = effective, est_counts = reads, tpm),
    data.frame(transcript_id = ids, gene_id = tx2gene$GENEID, length, effective_length = effective,
               expected_count = reads, TPM = tpm, FPKM = tpm / 2, IsoPct = 100)
  )
  for (j in 1:3) {
    dir.create(dirname(paths[[j]][i]), FALSE, TRUE)
    write.table(tables[[j]], paths[[j]][i], sep = "\t", quote = FALSE, row.names = FALSE)
  }
}
expected <- NULL
for (type in names(paths)) {
  run <- function(way) tximport(setNames(paths[[type]], samples), type, txIn = TRUE, tx2gene = tx2gene[-14, ],
                                ignoreTxVersion = TRUE, dropInfReps = TRUE, countsFromAbundance = way)
  found <- list(counts = run("no")$counts, tpm = run("no")$abundance, scaled = run("lengthScaledTPM")$counts)
  for (what in names(found)) expected <- rbind(expected, data.frame(type, what, gene = rownames(found[[what]]), found[[what]]))
}
write.csv(expected, "tximport.csv", row.names = FALSE, quote = FALSE)
