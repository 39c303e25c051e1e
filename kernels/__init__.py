"""Triton kernels for any card from Ampere on. Each file opens with what it fuses.

Model sizes are compile-time constants; batch sizes and lengths never are, so new lengths compile nothing.
"""
