"""From a trained teacher to a small model: the supernet, distillation, the search and its budgets."""
