"""Training a backbone, episodically or by empirical risk minimisation."""
