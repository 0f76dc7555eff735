"""Tidy CSVs: `cells` types them, `rows` checks them, `reading` joins the files."""
