package config

// Webhook is an entry under `webhooks`.
type Webhook struct{}

func (*Config) checkWebhooks(place) {}
