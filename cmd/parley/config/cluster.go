package config

// Cluster joins this node to others.
type Cluster struct{}

func (*Config) checkCluster(place) {}
