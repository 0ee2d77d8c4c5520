"""`Memory`: the operations, propagation, the read policy, search and tapes."""
