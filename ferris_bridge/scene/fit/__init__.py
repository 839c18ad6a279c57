"""Fits splats to posed photographs, by gradient descent through the renderer."""
