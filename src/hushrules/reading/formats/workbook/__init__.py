"""Workbooks. fastexcel gives the values, and a pass for each format what it leaves out."""
