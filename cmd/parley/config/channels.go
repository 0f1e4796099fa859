package config

// Channel is an entry under `channels`.
type Channel struct{}

func (*Config) checkChannels(place) {}
