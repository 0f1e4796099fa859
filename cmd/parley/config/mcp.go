package config

// MCPServer is an entry under `mcp_servers`.
type MCPServer struct{}

func (*MCPServer) check(place) {}
