# SPDX-License-Identifier: GPL-2.0
"""Benchmarks in the lab: nvwan beside the stock stack, as shipped and tuned by hand."""
