"""Scanned places as Gaussian splats: reading, drawing and fitting them, and their solid shape.

Only the renderer and what uses it need the extra `scene`.
"""
