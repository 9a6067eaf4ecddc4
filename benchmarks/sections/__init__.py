"""Each module measures one part of the table: `rows(bench)` yields its rows."""
