package config

// Retention says how long records are kept.
type Retention struct{}

func (Retention) check(place) {}
