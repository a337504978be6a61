# Writes the files beside it, which the tests read without R.
trial <- data.frame(
  dose = c(1.5, NA, 3), visits = c(2L, 0L, NA), smoker = c(TRUE, NA, FALSE), note = c("a", NA, "é"),
  arm = factor(c("drug", NA, "placebo")), grade = ordered(c("mild", "severe", "absent"), c("absent", "mild", "severe")),
  day = as.Date(c("2020-01-02", NA, "9999-12-31")), moment = as.POSIXct(c("2020-01-02 06:00", NA, NA), tz = "UTC"),
  stay = as.difftime(c(12, 36, NA), units = "hours")
)
trial$sex <- structure(c(1, 2, 9), labels = c(male = 1, female = 2, refused = 9), na_values = 9,
                       class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
saveRDS(trial, "trial.rds")
genes <- matrix(c(1.5, 2, 3, 4, 5, 6), 2, dimnames = list(c("g1", "g2"), c("s1", "s2", "s3")))
save(trial, genes, file = "both.rda", compress = "xz")
