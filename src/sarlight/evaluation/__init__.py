"""Quality and cost of models: the metrics, and the report that shows them."""
