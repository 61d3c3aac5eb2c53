"""The scikit-learn face of FEW, and its model files."""
