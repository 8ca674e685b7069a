"""From a document to its row of integers, which is what the parties compute on.

A *featuriser* is the rule that gives the row. `table` has the one for tables of numbers; `text`
and `embedding` have those for text that both sides agree on; `fitted` has the one that the producer
fits and keeps. `featuriser` reads and writes their files, and `corpus` applies one to a collection.
A direct matter deposits no rows: its producer ranks by `likeness`, on the `words` themselves.
"""
