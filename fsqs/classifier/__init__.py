"""What the scikit-learn classifiers are made of: their examples, the rows that fit no class, and the saved model."""
