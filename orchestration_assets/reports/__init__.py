"""Reports: self-contained HTML pages from checked queries."""
