"""All the wording of a matter: its facts go in, and sentences and pages come out.

`outcomes` says what each policy proved, `summary` adds what every matter has, and `report` makes
the page. `plan` and `inventory` are for the producer, before anything is deposited.
"""
