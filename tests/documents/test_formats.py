"""Markdown's dialects, reStructuredText, notebooks, and formats that are not known."""

import json
import re
from pathlib import Path

import pytest
from docutils import nodes
from docutils.core import publish_doctree
from marked import LET, found, write

from gaussderiv.documents.reading import Document

FILES = {
    "labels.qmd": """
$$
LIVE
$$ {#eq-a}

```{python}
"$$ DEAD $$"
```

```{r chunk, echo=FALSE}
"$$ DEAD $$"
```

::: {#thm-a}
::: {.callout-note}
$$ LIVE $$ {#eq-b}
:::
:::

```{=latex}
\\[ LIVE \\]
```

{{< include _part.qmd >}}
--- _part.qmd
$$ LIVE $$
""",
    "mkdocs.md": """
!!! note "Title"

    $$ LIVE $$

    ??? example

        $$
        LIVE
        $$

            $$ DEAD $$


    $$ LIVE $$

=== "Tab"

    $$ LIVE $$

    ```python
    "$$ DEAD $$"
    ```
""",
    "myst.md": """
````{prf:theorem} Title
:label: a

$$ LIVE $$ (label)

```{math}
:label: b
LIVE
```

```{code-cell} python
"$$ DEAD $$"
```
````

:::{math}
---
label: c
---
LIVE
:::

```{math} LIVE
```

:::{code-block} tex
$$ DEAD $$
:::

% $$ DEAD $$

```{only} html
$$ DOUBT $$
```

```{eval-rst}
.. math:: LIVE
```
""",
    "containers.md": """
A note.[^1] And ``code with ` and $$ DEAD $$``.

[^1]: Compare

    $$ LIVE $$

Term
:   Its definition

    $$ LIVE $$

1. One

   - Two

     ```math
     LIVE
     ```

<details><summary>Proof</summary>

$$ LIVE $$

</details>

<pre>
$$ DEAD $$
</pre>

{% comment %}

```math
DEAD
```

{% endcomment %}

Thus
$$
A +

    LIVE
$$

| a | $$ LIVE $$ | b |
""",
    "comments.md": """
Start one with <!-- in HTML.

$$ LIVE $$

Text <!-- $$ DEAD $$ --> and `<!--`.

$$ LIVE $$

[//]: # ($$ 1 = 2 $$)
[//]: # "$$ DEAD $$"

{{< highlight tex >}}
$$ DEAD $$
{{< /highlight >}}

Pandoc hides <!-- this:

$$ DOUBT $$

-->

<!-- DOUBT
""",
    "hidden.qmd": "::: {#a .content-hidden}\n::: b\n$$DOUBT$$\n:::\n$$DOUBT$$\n:::\n$$LIVE$$\n",
    "docs/snippets.md": '--8<-- "parts/a.md"\n\n--8<-- "DOUBT"\n\n;--8<-- "parts/a.md"\n'
    "--- mkdocs.yml\n--- parts/a.md\n$$LIVE$$\n",
    "rules.md": "---\n$$ LIVE $$\n\n---\n``So''\n$$ LIVE $$\n``and''\n\\[\n\nLIVE\n-\nB \\]\n",
    "kramdown.md": "If $$DEAD$$, they commute.\n\nSo do those with $$DOUBT$$\n\n$$LIVE$$\n",
    "github.md": "We get $$LIVE$$\n\n$$LIVE$$ where $A$ is square.\n\nOr $$DOUBT$$.\n",
    "indented.mdx": "<Tab>\n\n    $$ LIVE $$\n\n</Tab>\n\n{/* $$ DEAD $$ */}\n",
    "sweave.Rnw": '<<a, echo=FALSE>>=\nx$y %*% "\\[ DEAD \\]"\n@\n\\[ LIVE \\] % \\[ DEAD \\]\n',
    "page.html": """<code>$$ DEAD $$</code><script>"$$ DEAD $$"</script> <p>So $$ LIVE $$ holds.
<script type="math/tex; mode=display">LIVE</script>
<math display="block">DOUBT</math>""",
    "sphinx.rst": """
.. math::
   :label: a

   LIVE

   LIVE

.. math::
   :nowrap:

   \\begin{align}
   LIVE
   \\end{align}

.. py:function:: f(x)

   .. proof:theorem:: Title

      .. math:: LIVE

.. only:: html

   .. math:: DOUBT

.. gaussderiv: skip

.. math:: DEAD

.. include:: part.inc

.. include:: part.inc
   :literal:

+-----------------+
| .. math:: DOUBT |
+-----------------+
--- part.inc
.. math:: LIVE
""",
    "docutils.rst": """
Title
=====

Inline :math:`DEAD` and ``$$ DEAD $$``::

    .. math:: DEAD

.. a comment

   .. math:: DEAD

..

   .. math:: LIVE

.. code:: rst

   .. math:: DEAD

- An item::

    .. math:: DEAD

  .. math:: LIVE

- .. math::

     LIVE

.. note::

   .. math::
      LIVE

.. note:: .. math:: LIVE

.. note:: .. math::

      LIVE

   Text

.. [1] A footnote

   .. math:: LIVE

>>> "$$ DEAD $$"
""",
}


def claims(cli, *names):
    return json.loads(cli("check", *names, "--let", LET, "--json").out)["claims"]


@pytest.mark.parametrize("name", FILES)
def test_what_a_reader_sees_is_checked_and_nothing_else(cli, name):
    due = write(name, FILES[name])
    assert found(claims(cli, name)) == due


def test_docutils_agrees_on_what_is_displayed():
    text = FILES["docutils.rst"]
    displays = [node.astext() for node in publish_doctree(text).findall(nodes.math_block)]
    assert displays == re.findall("LIVE", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Title\n\n```{prf:example}\n*Suppose* $x$.\n\nThen\n$$y$$\n```\n## Next\n"),
        ("a.qmd", "Title\n===\n::: {#exm-a}\nSuppose $x$.\n\nThen\n$$y$$\n:::\n## Next\n"),
        ("b.md", "# Title\n!!! example\n    Suppose $x$.\n\n    Then\n    $$y$$\n## Next\n"),
        (
            "a.rst",
            "Title\n=====\n\n.. example::\n\n   Suppose :math:`x`.\n\n   Then\n\n"
            "   .. math:: y\n\nNext\n----\n",
        ),
    ],
)
def test_the_text_around_the_mathematics_comes_in_order(cli, name, text):
    write(name, text)
    document = Document(Path(name))
    pieces = document.pieces(document.expander({}), [])
    assert [(p.kind, p.text.strip(), p.level) for p in pieces if not p.text.isspace()] == [
        ("heading", "Title", 1),
        ("begin", "example", 0),
        ("prose", "Suppose", 0),
        ("inline", "", 0),
        ("prose", ".\n\nThen", 0),
        ("display", "", 0),
        ("end", "example", 0),
        ("heading", "Next", 2),
    ]


def test_a_notebook_finding_names_its_cell(cli):
    wrong = "$$ C A = A C $$"
    cells = [
        ("markdown", {}, ["<!-- gaussderiv: C: matrix(n, n) -->\n", "$\\def\\M{C}$"]),
        ("code", {}, [f"'{wrong}'"]),
        ("markdown", {}, ["So\n", "\n", "$$ \\M A = A C $$"]),
        ("code", {}, f"%%latex\n{wrong}"),
        ("raw", {"raw_mimetype": "text/latex"}, f"% {wrong}\n{wrong}"),
        ("raw", {}, wrong),
        ("markdown", {}, "$$ A = "),
        ("markdown", {}, wrong),
    ]
    output = {"output_type": "display_data", "data": {"text/latex": wrong}}
    notebook = [
        {"cell_type": kind, "metadata": metadata, "source": source, "outputs": [output]}
        for kind, metadata, source in cells
    ]
    Path("a.ipynb").write_text(json.dumps({"nbformat": 4, "cells": notebook}))
    assert [(c["cell"], c["line"], c["verdict"][0]) for c in claims(cli, "a.ipynb")] == [
        (3, 3, "r"),
        (4, 2, "r"),
        (5, 2, "r"),
        (7, 1, "u"),
        (8, 1, "r"),
    ]
    assert cli("check", "a.ipynb", "--let", LET).out.startswith("a.ipynb:cell 3:3:9: refuted")
    annotations = cli("check", "a.ipynb", "--let", LET, "--github").out
    assert annotations.startswith("::error file=a.ipynb,title=refuted in cell 3 at line 3::")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"cells": [\n<<<<<<< HEAD', "a.ipynb:2:1: this is not JSON"),
        ('{"worksheets": []}', "not a Jupyter notebook"),
        ('{"cells": [{"cell_type": "markdown", "source": 3}]}', "not a Jupyter notebook"),
    ],
)
def test_a_broken_notebook_is_refused(cli, text, message):
    Path("a.ipynb").write_text(text)
    run = cli("check", "a.ipynb")
    assert run.status == 2
    assert message in run.err


@pytest.mark.parametrize(
    ("name", "content", "verdicts"),
    [
        ("a.org", rb"\[ A = A \]", ["unchecked", "holds"]),
        ("a.typ", b"$ A B = B A $", ["unchecked"]),
        ("a.docx", b"PK\x03\x04\x00\xff", ["unchecked"]),
        ("a.txt", rb"\[ A = A \]", ["holds"]),
    ],
)
def test_a_format_that_is_not_known_never_passes(cli, name, content, verdicts):
    Path(name).write_bytes(content)
    assert [claim["verdict"] for claim in claims(cli, name)] == verdicts
