"""A NUTS engine for tens of thousands of chains, in which no chain waits for another's tree.

Each chain runs in a lane, and the lane is the last axis of every array. docs/clusters.md describes its use.
"""
