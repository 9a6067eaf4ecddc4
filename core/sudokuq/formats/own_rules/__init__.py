"""The rules that a record carries.

`fields` says which fields may be rules and `loose` what they mean; `cages` reads those of killers.
"""
