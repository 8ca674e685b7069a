"""A direct matter: the two sides prove an agreed recall with a commitment and a fair coin.

`moves` has what they sign, `course` the rules that every role and a judge apply alike, and `docket`
what the moves have established. `producer` and `readers` have what each role does on its turn.
"""
