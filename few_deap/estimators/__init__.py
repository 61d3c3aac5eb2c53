"""The scikit-learn face of FEW."""
