"""The gradients of the Gaussian density and its logarithm, by the mean and the covariance."""

from gaussderiv import Notes, declare, derive, gradient, log, normal, tied

x, mu, Sigma = declare("x, mu: vector(D); Sigma: spd(D)")
p = normal(x, mu, Sigma)

notes = Notes(
    "Derivatives of the Gaussian",
    "We differentiate the Gaussian density by its mean and by its covariance. Equation numbers "
    "marked PRML are those of Bishop, Pattern Recognition and Machine Learning.",
)
notes.show(derive(p).apply("density"), label="density")

notes.section("By the mean", "Only the exponent depends on $`mu`$.")
by_mu = notes.show(gradient(p, mu, method="expand"), label="by-mean")

notes.section(
    "By the covariance",
    "Both the determinant and the exponent depend on $`Sigma`$. We differentiate each by one "
    "entry, which moves alone, and use symmetry only afterwards: the order matters, since moving "
    "one entry leaves the symmetric matrices.",
)
by_sigma = notes.show(gradient(p, Sigma, method="single-entry"), label="by-covariance")

notes.section("The tied form", "Some books count each pair of equal entries as one variable.")
notes.show(tied(by_sigma))

notes.section("The log density", "The logarithm turns the product into a sum.")
log_by_mu = notes.show(gradient(log(p), mu, method="expand"), label="log-by-mean")
log_by_sigma = notes.show(gradient(log(p), Sigma, method="single-entry"), label="log-by-covariance")

for name, result, doc in [
    ("pdf", p, "The Gaussian density."),
    ("logpdf", log(p), "The logarithm of the Gaussian density."),
    ("pdf_grad_mu", by_mu, "The density's gradient by the mean."),
    ("pdf_grad_sigma", by_sigma, "The density's symmetric gradient by the covariance."),
    ("logpdf_grad_mu", log_by_mu, "The log density's gradient by the mean."),
    ("logpdf_grad_sigma", log_by_sigma, "The log density's symmetric gradient by the covariance."),
]:
    notes.export(name, [x, mu, Sigma], result, doc=doc)
