"""MCP servers as toolsets, and Tekne as an MCP server."""
