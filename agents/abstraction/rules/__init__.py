"""The grouping rules of Sturtevant and Jansen (2007), one module for each mechanism.

A rule splits one level into connected groups, by giving each node that has an edge a parent.
"""
