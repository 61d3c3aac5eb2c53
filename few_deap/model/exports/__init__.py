"""A fitted model in other forms: SymPy, LaTeX and a Python module."""
