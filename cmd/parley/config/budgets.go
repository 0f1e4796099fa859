package config

// Budgets limits daily spending.
type Budgets struct{}

func (*Config) checkBudgets(place) {}
