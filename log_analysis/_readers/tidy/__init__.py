"""Tidy CSVs: `cells` types them, `rows` and `checks` test them, `reading` joins the files."""
