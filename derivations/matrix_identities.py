"""Block inverse and determinant, and from them Woodbury, push-through and the determinant lemma."""

import gaussderiv as gd

A, C, U, V, u, v = gd.declare(
    "A: matrix(n, n); C: matrix(k, k); U: matrix(n, k); V: matrix(k, n); u, v: vector(n)"
)
M = gd.block([[A, -U], [V, gd.inv(C)]])
notes = gd.Notes(
    "Matrix identities",
    "We eliminate in one block matrix in two ways, and compare the results. "
    "Every inverse that appears is assumed to exist.",
)

notes.section("The block inverse", "The first pivot is the lower right block.")
first = notes.show(gd.block_inverse(M, pivot=gd.inv(C), name="S"))
second = notes.show(gd.block_inverse(M, pivot=A, name="T"), "The second is the upper left block.")

notes.section("Woodbury and push-through", "The upper left blocks of the two inverses agree.")
woodbury = notes.show(gd.equate(first, second, block=(1, 1)), label="woodbury")
notes.show(
    gd.equate(first, second, block=(1, 2)), "So do the upper right blocks.", label="push-through"
)

notes.section("Determinants", "The same two eliminations give the determinant.")
by_c = notes.show(gd.block_determinant(M, pivot=gd.inv(C), name="S"))
by_a = notes.show(gd.block_determinant(M, pivot=A, name="T"))
notes.show(
    gd.equate(by_c, by_a), "Together they are the determinant lemma.", label="determinant-lemma"
)

notes.section("An update of rank one", "For one column, only a scalar has to be inverted anew.")
notes.show(gd.derive(gd.inv(A + u @ v.T)).apply("woodbury"))
notes.show(gd.derive(gd.det(A + u @ v.T)).apply("determinant-lemma"))

notes.export(
    "updated_inverse", [A, U, C, V], woodbury, doc="inv(A + U C V), by the Woodbury identity."
)
