"""The OpenAI-style API: Chat Completions and Responses, answered by the whole agent."""
