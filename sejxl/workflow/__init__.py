"""Run, check, convert, forms, collect, feedback and anonymise, for any study kind."""
