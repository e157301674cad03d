"""One result to text, Markdown, JSON or HTML.

`wording` turns a result into a `Document`, once for all formats. The other modules only draw it.
"""
