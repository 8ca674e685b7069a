"""The production: the folder that the requester ends with, and the proof that it is unaltered.

`formats` defines its evidence files, and `contents` derives its other files from a result.
`writing` puts both on disk. `verify` opens a folder through `reading`, runs `checks` on it, and has
`recount` work the result out again. `evidence` checks a committee's record against its coins and
statements. `waves` carries an earlier production on, and `old_formats` lists how earlier releases
differed.
"""
