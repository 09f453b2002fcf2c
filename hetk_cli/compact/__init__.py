"""A model for production: a small student network that imitates the fitted model, its teacher.

This is model compression (Buciluă, Caruana and Niculescu-Mizil, KDD 2006). See docs/production.md.
"""
