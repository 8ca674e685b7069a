"""Files that hold many documents: `archives`, `mbox` and `pst`.

`unopened` recognises those that none of these takes apart, so that none passes for one document.
"""
