# Writes limma.csv and fry.csv from study.csv and samples.csv. Run it in this folder, with limma 3.54 and edgeR 3.40.
suppressMessages({library(limma); library(edgeR)})
counts <- as.matrix(read.csv("study.csv", row.names = 1))
samples <- read.csv("samples.csv", row.names = 1, stringsAsFactors = TRUE)
samples$class <- relevel(samples$class, "normal")
logs <- log2(counts + 1)
gaps <- logs
gaps[(row(gaps) * 7 + col(gaps)^2) %% 11 == 0] <- NA
gaps[1, samples$class == "tumour"] <- NA
samples$mg <- as.numeric(sub(" mg", "", samples$dose))
samples$step <- as.numeric(factor(samples$mg))
samples$male <- relevel(samples$sex, "m")
weighted <- function(design, ...) {
  reads <- DGEList(counts)
  voom(calcNormFactors(reads[filterByExpr(reads, group = samples$class), , keep.lib.sizes = FALSE]), design, ...)
}
# The values with the correlation within blocks. For counts, each is estimated twice, as limma's guide advises.
correlated <- function(values, design, block) {
  if (is.null(block)) return(list(values = if (is.function(values)) values(design) else values))
  within <- function(y) duplicateCorrelation(y, design, block = block)$consensus.correlation
  if (is.function(values)) values <- values(design, block = block, correlation = within(values(design)))
  list(values = values, correlation = within(values))
}
sets <- list(first = 1:12, middle = 20:45, last = 60:70)
rotations <- NULL
test <- function(case, values, formula, tested = "classtumour", contrast = NULL, sheet = samples, block = NULL,
                 trend = FALSE) {
  design <- model.matrix(formula, sheet)
  own <- correlated(values, design, block)
  fit <- lmFit(own$values, design, block = block, correlation = own$correlation)
  if (identical(tested, tail(colnames(design), 1)) && case != "gaps") {
    index <- ids2indices(lapply(sets, function(set) rownames(counts)[set]), rownames(fit))
    found <- fry(own$values, index, design, block = block, correlation = own$correlation, trend = trend)
    rotations <<- rbind(rotations, data.frame(case, id = rownames(found), genes = found$NGenes,
      direction = tolower(found$Direction), p = signif(found$PValue, 7), fdr = signif(found$FDR, 7)))
  }
  if (!is.null(contrast)) fit <- contrasts.fit(fit, contrast)
  top <- topTable(eBayes(fit, trend = trend), tested, Inf, sort.by = "none", confint = length(tested) == 1)
  figures <- list(log_fold_change = top$logFC, low = top$CI.L, t = top[["t"]], F = top[["F"]], p = top$P.Value,
                  fdr = top$adj.P.Val)
  data.frame(case, gene = rownames(top), lapply(figures, function(x) if (is.null(x)) NA else signif(x, 7)))
}
# With weights, topTable's F is an approximation, so this takes the exact one from limma's fits of the two models.
exact_f <- function(case, full, reduced) {
  values <- weighted(model.matrix(full, samples))
  fit <- eBayes(lmFit(values))
  without <- lmFit(values, model.matrix(reduced, samples))
  F <- (without$sigma^2 * without$df.residual - fit$sigma^2 * fit$df.residual) / 2 / fit$s2.post
  p <- pf(F, 2, fit$df.total, lower.tail = FALSE)
  data.frame(case, gene = rownames(fit), log_fold_change = NA, low = NA, t = NA, signif(cbind(F, p, fdr = p.adjust(p, "BH")), 7))
}
both <- c("classadenoma", "classtumour")
write.csv(rbind(
  test("plain", logs, ~class),
  test("any", logs, ~batch + class, both),
  test("rest", logs, ~class, 1, c(0, -0.5, 1)),
  test("paired", logs, ~patient + class),
  test("adjusted", logs, ~batch + age + class),
  test("gaps", gaps, ~patient + batch + class),
  test("correlated", logs, ~class, block = samples$donor),
  test("correlated counts", weighted, ~batch + class, block = samples$partly),
  test("trait", logs, ~class + age, "age"),
  test("dose", logs, ~patient + mg, "mg"),
  test("steps", logs, ~step, "step"),
  test("interaction", logs, ~sex * class, "sexm:classtumour"),
  test("within", logs, ~male * class),
  test("any interaction", logs, ~sex * class, paste0("sexm:", both)),
  test("slopes", logs, ~sex * mg, "sexm:mg"),
  test("trend", logs, ~class, trend = TRUE),
  test("pooled", avearrays(logs, samples$donor), ~class, sheet = samples[!duplicated(samples$donor), ]),
  test("counts", weighted, ~class),
  test("paired counts", weighted, ~patient + batch + class),
  exact_f("any counts", ~age + class, ~age)
), "limma.csv", row.names = FALSE, quote = FALSE, na = "")
write.csv(rotations, "fry.csv", row.names = FALSE, quote = FALSE)
