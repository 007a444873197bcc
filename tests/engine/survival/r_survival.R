# Writes r_survival.json: a small cohort with many tied times, and what R's survival package makes of it.
library(survival)
set.seed(1)
n <- 60
d <- data.frame(x = round(rnorm(n), 2), age = round(rnorm(n, 60, 10)), group = sample(c("a", "b", "c"), n, TRUE), batch = sample(0:2, n, TRUE))
d$time <- floor(4 * rexp(n, exp(0.7 * d$x + 0.5 * (d$group == "c") + 0.4 * d$batch - 1)) / 2)
d$event <- rbinom(n, 1, 0.7)
y <- Surv(d$time, d$event)
strict <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
ratios <- function(fit) with(summary(fit), c(t(cbind(conf.int[, c(1, 3, 4), drop = FALSE], coefficients[, 5]))))
curve <- survfit(y ~ 1)
full <- coxph(y ~ x + age + strata(batch), d, control = strict)
without <- coxph(y ~ age + strata(batch), d, control = strict)
ridge <- coxph(y ~ ridge(x, age, theta = 5, scale = FALSE) + strata(batch), d, control = strict)
values <- c(as.list(d), list(
  at_risk = curve$n.risk, survival = curve$surv, low = curve$lower, high = curve$upper,
  log_rank = survdiff(y ~ group, d)$chisq,
  stratified_log_rank = survdiff(y ~ group + strata(batch), d)$chisq,
  cox = ratios(coxph(y ~ x + age + group, d, control = strict)),
  stratified_cox = ratios(coxph(y ~ x + age + group + strata(batch), d, control = strict)),
  by_gene = c(coef(full)[1] * sd(d$x) * sqrt(1 - 1 / n), anova(without, full)[2, 4]),
  ridge = coef(ridge),
  concordance = concordance(y ~ x + strata(batch), d, reverse = TRUE)$concordance,
  concordance_error = sqrt(concordance(y ~ x, d, reverse = TRUE)$var)
))
cells <- function(v) if (is.character(v)) paste0('"', v, '"') else ifelse(is.na(v), "null", sprintf("%.12g", v))
rows <- paste0('"', names(values), '": [', sapply(values, function(v) paste(cells(v), collapse = ", ")), "]")
writeLines(c("{", paste(rows, collapse = ",\n"), "}"), "r_survival.json")
